package org.packcall;

/** The moment at which a timeout runs out. A timeout of 0 never does. */
record Deadline(long start, long timeoutNanos) {
  static final Deadline NONE = new Deadline(0, 0);

  static Deadline after(long timeoutNanos) {
    return timeoutNanos == 0 ? NONE : new Deadline(System.nanoTime(), timeoutNanos);
  }

  Deadline postponed(long nanos) {
    return new Deadline(start + nanos, timeoutNanos);
  }

  long remainingNanos() {
    return timeoutNanos == 0 ? Long.MAX_VALUE : timeoutNanos - (System.nanoTime() - start);
  }

  boolean hasPassed() {
    return remainingNanos() <= 0;
  }

  boolean isBefore(Deadline other) {
    return timeoutNanos != 0 && remainingNanos() < other.remainingNanos();
  }

  /** Rounded up; 0 for no limit. */
  long sleepMillis() {
    return timeoutNanos == 0 ? 0 : Math.max(0, remainingNanos()) / 1_000_000 + 1;
  }
}
