package org.packcall.internal.core;

import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * Lets one thread wait for another without sleeping, as long as that pays. It does not when the
 * other is slow or has no core, so each miss doubles the number of waits that go without. Threads
 * may share one, as a lost update costs only a spin.
 */
final class Spinner {
  /** Longer than a sleeping thread takes to wake, or two that fell asleep would go on doing so. */
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

  private static final int MAX_PAUSE = 512;

  private int pause;
  private int toSkip;

  /** Returns whether it became ready. */
  boolean spinUntil(BooleanSupplier ready) {
    if (ready.getAsBoolean()) {
      return true;
    }
    if (toSkip > 0) {
      toSkip--;
      return false;
    }
    for (long start = System.nanoTime(); System.nanoTime() - start < SPIN_NANOS; ) {
      if (ready.getAsBoolean()) {
        pause /= 2;
        return true;
      }
      Thread.onSpinWait();
    }
    toSkip = pause = Math.min(2 * pause + 1, MAX_PAUSE);
    return false;
  }
}
