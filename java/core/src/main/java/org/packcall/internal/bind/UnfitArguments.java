package org.packcall.internal.bind;

/** A Java method cannot take the arguments. Python knows it by name, and makes it a TypeError. */
public final class UnfitArguments extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  UnfitArguments(String message, Throwable cause) {
    super(message, cause);
  }

  @Override
  public String toString() {
    return IllegalArgumentException.class.getName() + ": " + getMessage();
  }
}
