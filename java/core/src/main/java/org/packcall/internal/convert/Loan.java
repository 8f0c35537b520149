package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.packcall.NDArray;
import org.packcall.TVMValue;
import org.packcall.internal.core.Scope;
import org.packcall.internal.tensor.Storage;

/** A bytearray or tensor that Java code gets as an array. What it writes there goes back. */
public final class Loan {
  /** The name of the extension that carries a bytearray's bytes, and a handle to it. */
  static final String BYTEARRAY = "packcall.Bytearray";

  final TVMValue source;
  private final List<Loan> ofTheCall;
  private Object array;
  private Object before;

  Loan(TVMValue source, List<Loan> ofTheCall) {
    // Each is compared with all of them, so only the first few are looked at.
    this.ofTheCall = List.copyOf(ofTheCall.subList(0, Math.min(ofTheCall.size(), 255)));
    this.source = source;
  }

  /** Returns the array to use: one that an earlier argument got, or else {@code copy}. */
  Object lend(Object copy) {
    for (Loan other : ofTheCall) {
      if (other.array != null && other.array.getClass() == copy.getClass() && isAlias(other)) {
        return other.array;
      }
    }
    array = copy;
    before = deepCopy(copy);
    return copy;
  }

  private boolean isAlias(Loan other) {
    if (source instanceof NDArray own && other.source instanceof NDArray theirs) {
      return ((Storage) API.claim(own).target)
              .location()
              .equals(((Storage) API.claim(theirs).target).location())
          && own.dtype().equals(theirs.dtype())
          && Arrays.equals(own.shape(), theirs.shape());
    }
    return API.claim(source).target.isSameAs(API.claim(other.source).target);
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
