import java.nio.file.Path;
import java.util.stream.IntStream;
import org.packcall.Python;

/**
 * Starts Python on the requirements and version that it is given, and prints what it finds there.
 */
public final class WithRequirements {
  private static final String REPORT =
      """
      import importlib.metadata, json, sys
      packages = {each.name: each.version for each in importlib.metadata.distributions()}
      report = json.dumps({"prefix": sys.prefix, "packages": packages})
      """;

  private WithRequirements() {}

  public static void main(String[] args) {
    IntStream.range(0, Integer.getInteger("threads", 1)).parallel().forEach(i -> report(args));
  }

  private static void report(String[] names) {
    Python.Builder builder = Python.builder();
    for (String name : names) {
      if (name.startsWith("resource:")) {
        builder.requirements(WithRequirements.class.getResource(name.split(":")[1]));
      } else if (name.startsWith("3.")) {
        builder.pythonVersion(name);
      } else {
        builder.requirements(Path.of(name));
      }
    }
    try (Python py = builder.start()) {
      py.exec(REPORT);
      System.out.println("report " + py.eval("report").asString());
    }
  }
}
