package org.packcall;

/** The base of the exceptions that packcall throws for a call that failed. */
public class PackedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  PackedException(String message) {
    super(message);
  }

  PackedException(String message, Throwable cause) {
    super(message, cause);
  }
}
