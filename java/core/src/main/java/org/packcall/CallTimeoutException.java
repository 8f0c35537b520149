package org.packcall;

/** A call did not finish by its deadline. */
public final class CallTimeoutException extends PackedException {
  private static final long serialVersionUID = 1;

  /** Whether the work has ended. */
  private final boolean stopped;

  CallTimeoutException(long timeoutNanos, boolean stopped, String outcome) {
    super("the call did not finish in " + timeoutNanos / 1_000_000 + " ms; " + outcome);
    this.stopped = stopped;
  }

  /**
   * {@return whether the work has ended} In-process, native code such as a sleep runs on until it
   * returns to Python. On workers it has ended, unless {@link Python.Builder#killGrace} is longer
   * than a caller waits.
   */
  public boolean stopped() {
    return stopped;
  }
}
