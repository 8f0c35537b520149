package org.packcall;

import static org.packcall.Access.API;

/** Makes the API's exceptions, whose constructors are hidden. Every package may use it. */
final class Failures {
  private Failures() {}

  static PackedException packed(String message) {
    return packed(message, null);
  }

  static PackedException packed(String message, Throwable cause) {
    return API.packedException(message, cause);
  }

  static PackedException interrupted() {
    return packed("the call was interrupted", new InterruptedException());
  }

  static CallTimeoutException timedOut(long timeoutNanos, boolean stopped, String outcome) {
    return API.timeoutException(timeoutNanos, stopped, outcome);
  }

  static WorkerDiedException workerDied(
      String message, int exitCode, String stderr, Throwable cause) {
    return API.workerDiedException(message, exitCode, stderr, cause);
  }

  /** Throws even a checked exception as it is, so that it stays the same object. */
  @SuppressWarnings("unchecked")
  static <T extends Throwable> RuntimeException rethrow(Throwable thrown) throws T {
    throw (T) thrown;
  }
}
