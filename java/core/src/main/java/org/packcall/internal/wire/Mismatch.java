package org.packcall.internal.wire;

import java.util.ArrayDeque;

/** A value that cannot be converted. The route to it is added as the exception climbs. */
public final class Mismatch extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  private final ArrayDeque<String> route = new ArrayDeque<>();

  public Mismatch(String problem) {
    super(problem);
  }

  public Mismatch(String problem, Throwable cause) {
    super(problem, cause);
  }

  public Mismatch atIndex(int index) {
    route.addFirst("[" + index + "]");
    return this;
  }

  public Mismatch atKey(String shownKey) {
    route.addFirst("[" + shownKey + "]");
    return this;
  }

  public Mismatch atField(String name) {
    route.addFirst("." + name);
    return this;
  }

  /** The exception that the user sees; {@code place} is such as "argument 2". */
  public RuntimeException in(String place) {
    String path = String.join("", route);
    if (path.length() > 200) {
      path = path.substring(0, 100) + "..." + path.substring(path.length() - 100);
    }
    path = path.isEmpty() ? "" : ", " + path.substring(path.startsWith(".") ? 1 : 0);
    String message = place + path + ": " + getMessage();
    return getCause() instanceof IllegalStateException
        ? new IllegalStateException(message, getCause())
        : new IllegalArgumentException(message, getCause());
  }
}
