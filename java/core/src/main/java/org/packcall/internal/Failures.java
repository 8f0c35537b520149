package org.packcall.internal;

import static org.packcall.internal.Access.API;

import org.packcall.CallTimeoutException;
import org.packcall.PackedException;
import org.packcall.WorkerDiedException;

/** Makes the API's exceptions, whose constructors are hidden. Every package may use it. */
public final class Failures {
  private Failures() {}

  public static PackedException packed(String message) {
    return packed(message, null);
  }

  public static PackedException packed(String message, Throwable cause) {
    return API.packedException(message, cause);
  }

  public static PackedException interrupted() {
    return packed("the call was interrupted", new InterruptedException());
  }

  public static CallTimeoutException timedOut(long timeoutNanos, boolean stopped, String outcome) {
    return API.timeoutException(timeoutNanos, stopped, outcome);
  }

  public static WorkerDiedException workerDied(
      String message, int exitCode, String stderr, Throwable cause) {
    return API.workerDiedException(message, exitCode, stderr, cause);
  }

  /** Throws even a checked exception as it is, so that it stays the same object. */
  @SuppressWarnings("unchecked")
  public static <T extends Throwable> RuntimeException rethrow(Throwable thrown) throws T {
    throw (T) thrown;
  }
}
