package org.packcall;

import java.util.Arrays;

/** One thread's pushed arguments for one function. */
final class PendingArgs {
  private Object[] values = new Object[4];
  private int size;

  int size() {
    return size;
  }

  void add(Object value) {
    if (size == values.length) {
      values = Arrays.copyOf(values, 2 * size);
    }
    values[size++] = value;
  }

  void clear() {
    Arrays.fill(values, 0, size, null);
    size = 0;
  }

  /** Uses up the arguments before the function runs, as it may push more of its own. */
  TVMValue call(Function function, Object[] more) {
    Object[] pushed = Arrays.copyOf(values, size);
    clear();
    if (function.isLocal()) {
      return function.args().pushAll(pushed).pushAll(more).invoke();
    }
    Call call = Call.to(function, 0).putAll(pushed).putAll(more);
    call.pushed = Arrays.asList(pushed);
    return call.finishValue();
  }
}
