package example;

import java.nio.file.Path;
import org.packcall.Python;

/** Calls a library from PyPI, in an environment that nobody had to create or activate. */
public final class Main {
  private Main() {}

  /** The first run builds the environment from requirements.txt; later runs reuse it. */
  public static void main(String[] args) {
    try (Python py = Python.builder().requirements(Path.of("requirements.txt")).start()) {
      System.out.println(py.function("humanize", "intword").call(1_200_000_000L).asString());
    }
  }
}
