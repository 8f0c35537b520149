package org.packcall.junit;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.List;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Calls the Python code that this extension shares with the pytest plugin. */
final class PythonHalf {
  private static final String MODULE = "packcall.testing._junit";

  private PythonHalf() {}

  /** Through {@code exec}, which reaches every worker of a pool. */
  static void everywhere(Python python, String function, String... arguments) {
    String literals = Arrays.stream(arguments).map(PythonHalf::literal).collect(joining(", "));
    python.exec("__import__('" + MODULE + "', fromlist=['_'])." + function + "(" + literals + ")");
  }

  /** Null if there are none. */
  static String describeLeaks(Python python, List<String> before, List<String> after) {
    try (TVMValue description = python.function(MODULE, "leaks").call(before, after)) {
      return description.isNull() ? null : description.asString();
    }
  }

  private static String literal(String text) {
    return text.codePoints().mapToObj("\\U%08x"::formatted).collect(joining("", "'", "'"));
  }
}
