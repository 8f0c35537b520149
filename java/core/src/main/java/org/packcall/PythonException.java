package org.packcall;

import java.util.Arrays;
import java.util.Optional;
import org.packcall.internal.core.Counted;

/**
 * An exception that Python raised. Its stack trace starts with the Python frames, and its cause is
 * Python's. Thrown back from a callback, it is the original exception again.
 */
public final class PythonException extends PackedException {
  private static final long serialVersionUID = 1;

  /** The name of the Python class. */
  private final String type;

  /** The text of the Python exception. */
  private String text;

  /** The Python frames, innermost first. */
  private StackTraceElement[] frames;

  private final transient ObjectRef original;

  PythonException(
      String type, String text, StackTraceElement[] frames, ObjectRef original, Throwable cause) {
    super(null, cause);
    this.type = type;
    this.text = text;
    this.frames = frames;
    this.original = original;
  }

  /** {@return the Python class's name and the exception's text} */
  @Override
  public String getMessage() {
    return text.isEmpty() ? type : type.concat(": ").concat(text);
  }

  /** {@return the class's name, such as "ValueError" or "json.decoder.JSONDecodeError"} */
  public String pythonType() {
    return type;
  }

  /** {@return the exception's text, without its type} */
  public String pythonMessage() {
    return text;
  }

  /**
   * {@return the Python frames and causes, laid out as Python prints them, without source lines}
   */
  public String pythonTraceback() {
    StringBuilder report = new StringBuilder();
    if (getCause() instanceof PythonException cause) {
      report.append(cause.pythonTraceback()).append("\nThe above exception led to this one:\n\n");
    }
    report.append("Traceback (most recent call last):\n");
    for (int i = frames.length - 1; i >= 0; i--) {
      report.append("  File \"").append(frames[i].getFileName());
      report.append("\", line ").append(frames[i].getLineNumber());
      report.append(", in ").append(frames[i].getMethodName()).append('\n');
    }
    return report.append(getMessage()).append('\n').toString();
  }

  /** {@return the Python exception itself, for its attributes; empty once it is out of reach} */
  public Optional<ObjectRef> pythonException() {
    return original == null || original.claim.released
        ? Optional.empty()
        : Optional.of(original.duplicate(false));
  }

  Counted retainOriginal() {
    return original != null && original.claim.target.tryRetain() ? original.claim.target : null;
  }

  /** With no frame, the call itself was refused, as it is for a wrong number of arguments. */
  boolean isRefusedCall() {
    return frames.length == 0 && type.equals("TypeError");
  }

  void addRemark(String remark) {
    text += " (" + remark + ")";
  }

  /** Takes the traceback after another pass through Python, and returns its new frames. */
  StackTraceElement[] addOuterFrames(StackTraceElement[] all) {
    int known = Math.min(frames.length, all.length);
    frames = all;
    return Arrays.copyOfRange(all, known, all.length);
  }
}
