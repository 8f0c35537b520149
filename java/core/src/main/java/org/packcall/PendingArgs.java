package org.packcall;

import java.lang.ref.WeakReference;
import java.util.Arrays;
import org.packcall.internal.convert.Descriptions;
import org.packcall.internal.core.Call;

/**
 * One thread's pushed arguments for one function. Those of a call in progress lie below {@code
 * start}, so that the function may push more of its own.
 */
final class PendingArgs extends WeakReference<Thread> {
  /** Stands for the integer in {@code numbers}, which spares a box and the collector's barrier. */
  private static final Object NUMBER = new Object();

  private Object[] values = new Object[4];
  private long[] numbers = new long[4];
  private int start;
  private int end;

  PendingArgs() {
    super(Thread.currentThread());
  }

  int size() {
    return end - start;
  }

  void add(long number) {
    int index = nextIndex();
    numbers[index] = number;
    if (values[index] != NUMBER) {
      values[index] = NUMBER;
    }
  }

  void add(Object value) {
    int index = nextIndex();
    values[index] = value;
  }

  private int nextIndex() {
    if (end == values.length) {
      values = Arrays.copyOf(values, 2 * end);
      numbers = Arrays.copyOf(numbers, 2 * end);
    }
    return end++;
  }

  /** Drops the pending arguments. Not {@code clear}, which is the reference's. */
  void drop() {
    for (; end > start; end--) {
      if (values[end - 1] != NUMBER) {
        values[end - 1] = null;
      }
    }
  }

  /** Uses up the arguments, whatever comes of the call. */
  TVMValue call(Function function, Object[] more) {
    int first = start;
    start = end;
    try {
      if (function.isLocal()) {
        return function.args().pushAll(boxed(first)).pushAll(more).invoke();
      }
      Call call = Call.to(function, 0);
      for (int i = first; i < start; i++) {
        if (values[i] == NUMBER) {
          call.put(numbers[i]);
        } else {
          call.put(values[i]);
        }
      }
      return call.putAll(more).finishValue();
    } catch (PythonException failure) {
      if (failure.isRefusedCall() && !function.isLocal()) {
        failure.addRemark(
            "pushed earlier: " + Arrays.stream(boxed(first)).map(Descriptions::preview).toList());
      }
      throw failure;
    } finally {
      removeUsed(first);
    }
  }

  private Object[] boxed(int first) {
    Object[] boxed = new Object[start - first];
    Arrays.setAll(boxed, i -> values[first + i] == NUMBER ? numbers[first + i] : values[first + i]);
    return boxed;
  }

  /** What was pushed during the call stays pending. */
  private void removeUsed(int first) {
    int kept = size();
    if (kept > 0) {
      System.arraycopy(values, start, values, first, kept);
      System.arraycopy(numbers, start, numbers, first, kept);
    }
    start = first + kept;
    drop();
    start = first;
  }
}
