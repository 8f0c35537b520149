package org.packcall.internal.util;

/** The moment at which a timeout runs out. A timeout of 0 never does. */
public record Deadline(long start, long timeoutNanos) {
  public static final Deadline NONE = new Deadline(0, 0);

  public static Deadline after(long timeoutNanos) {
    return timeoutNanos == 0 ? NONE : new Deadline(System.nanoTime(), timeoutNanos);
  }

  public long remainingNanos() {
    return timeoutNanos == 0 ? Long.MAX_VALUE : timeoutNanos - (System.nanoTime() - start);
  }

  public boolean hasPassed() {
    return remainingNanos() <= 0;
  }

  public boolean isBefore(Deadline other) {
    return timeoutNanos != 0 && remainingNanos() < other.remainingNanos();
  }

  /** Rounded up; 0 for no limit. */
  public long sleepMillis() {
    return timeoutNanos == 0 ? 0 : Math.max(0, remainingNanos()) / 1_000_000 + 1;
  }
}
