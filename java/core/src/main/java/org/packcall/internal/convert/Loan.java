package org.packcall.internal.convert;

import java.lang.reflect.Array;
import java.util.Objects;
import org.packcall.TVMValue;
import org.packcall.internal.core.Scope;

/** A bytearray or tensor that Java code gets as an array. What it writes there goes back. */
public final class Loan {
  /** The name of the extension that carries a bytearray's bytes, and a handle to it. */
  static final String BYTEARRAY = "packcall.Bytearray";

  final TVMValue source;
  private Object array;
  private Object before;

  Loan(TVMValue source) {
    this.source = source;
  }

  void lend(Object copy) {
    array = copy;
    before = deepCopy(copy);
  }

  private static Object deepCopy(Object array) {
    int length = Array.getLength(array);
    Object copy = Array.newInstance(array.getClass().getComponentType(), length);
    System.arraycopy(array, 0, copy, 0, length);
    for (int i = 0; i < length && copy instanceof Object[] rows; i++) {
      rows[i] = rows[i].getClass().isArray() ? deepCopy(rows[i]) : rows[i];
    }
    return copy;
  }

  /** For when the Java code has ended. */
  public void settle(Scope scope) {
    if (!Objects.deepEquals(before, array)) {
      scope.builtin("write_back", source, before, array);
    }
  }
}
