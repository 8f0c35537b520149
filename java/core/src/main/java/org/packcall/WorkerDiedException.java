package org.packcall;

import java.util.OptionalInt;

/** The worker process that ran a call, or that held a handle, is gone. */
public final class WorkerDiedException extends PackedException {
  private static final long serialVersionUID = 1;

  /** The process's exit status, or -1. */
  private final int exitCode;

  /** The end of the process's standard error. */
  private final String stderr;

  WorkerDiedException(String message, int exitCode, String stderr, Throwable cause) {
    super(stderr.isBlank() ? message : message + "\nIts last lines of stderr:\n" + stderr, cause);
    this.exitCode = exitCode;
    this.stderr = stderr;
  }

  /** {@return the exit status, which is 128 plus the number of a fatal signal; -1 if unknown} */
  public int exitCode() {
    return exitCode;
  }

  /** {@return the signal that ended the worker, such as 9 for an out-of-memory kill, if one did} */
  public OptionalInt signal() {
    return exitCode > 128 && exitCode <= 192 ? OptionalInt.of(exitCode - 128) : OptionalInt.empty();
  }

  /** {@return the last lines that the worker wrote to its standard error} */
  public String stderr() {
    return stderr;
  }
}
