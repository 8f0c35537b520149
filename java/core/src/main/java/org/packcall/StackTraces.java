package org.packcall;

import java.lang.ref.WeakReference;
import java.util.Arrays;

/**
 * Reads a new exception's stack trace. Turning the JVM's record of a stack into elements takes most
 * of a failed call's time, and a job that fails on many items does so from one place. So the last
 * result is kept, for as long as the records are equal.
 */
final class StackTraces {
  /** Nothing here depends on the layout of {@code backtrace}. */
  private record Known(Object[] backtrace, StackTraceElement[] elements) {}

  // Weak, as it refers to the classes on the stack.
  private static volatile WeakReference<Known> last = new WeakReference<>(null);

  private StackTraces() {}

  /** The array is shared, and must not be changed. */
  static StackTraceElement[] of(Throwable fresh) {
    if (!Native.isBound() || !(Native.backtrace(fresh) instanceof Object[] backtrace)) {
      return fresh.getStackTrace();
    }
    Known known = last.get();
    if (known == null || !Arrays.deepEquals(known.backtrace, backtrace)) {
      known = new Known(backtrace, fresh.getStackTrace());
      last = new WeakReference<>(known);
    }
    return known.elements;
  }
}
