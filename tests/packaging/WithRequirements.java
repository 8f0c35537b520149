import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.packcall.Python;

/** Starts Python on the requirements files that it is given, and prints what it finds there. */
public final class WithRequirements {
  private static final String REPORT =
      """
      import importlib.metadata, json, sys
      packages = {each.name: each.version for each in importlib.metadata.distributions()}
      report = json.dumps({"prefix": sys.prefix, "packages": packages})
      """;

  private WithRequirements() {}

  public static void main(String[] args) {
    Path[] files = Arrays.stream(args).map(Path::of).toArray(Path[]::new);
    IntStream.range(0, Integer.getInteger("threads", 1)).parallel().forEach(i -> report(files));
  }

  private static void report(Path[] files) {
    try (Python py = Python.builder().requirements(files).start()) {
      py.exec(REPORT);
      System.out.println("report " + py.eval("report").asString());
    }
  }
}
