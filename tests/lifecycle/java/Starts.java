import java.nio.file.Path;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.packcall.Function;
import org.packcall.PackedException;
import org.packcall.Python;

/** Ways to start, and to fail to. */
public final class Starts {
  public static void main(String[] args) throws Exception {
    Checks.run(Starts.class, args);
  }

  static void printPrefix() {
    System.out.println(Python.start().eval("ascii(__import__('sys').prefix)").asString());
  }

  static void printWorkerPrefix() {
    try (Python py = Python.builder().workers(1).start()) {
      System.out.println(py.eval("ascii(__import__('sys').prefix)").asString());
    }
  }

  static void printFailure() {
    System.out.println(Checks.thrown(PackedException.class, Python::start).getMessage());
  }

  static void startTheGoodOne() {
    Python py = Python.builder().executable(Path.of(System.getProperty("good"))).start();
    Checks.equal(42L, py.eval("6 * 7").asLong());
  }

  static void refuseAnother() {
    Path other = Path.of(System.getProperty("other"));
    Exception refusal =
        Checks.thrown(IllegalStateException.class, Python.builder().executable(other)::start);
    Checks.that(refusal.getMessage().contains("workers(n)"), refusal);
  }

  static void startAgain() {
    Python first = Python.start();
    Function old = first.eval("lambda: 1").asFunction();
    first.close();
    first.close();
    try (Python second = Python.start()) {
      Checks.equal(2L, second.eval("1 + 1").asLong());
      Checks.thrown(IllegalStateException.class, old::call);
    }
  }

  static void startOnAPoolThread() throws Exception {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    Python py = pool.submit(() -> Python.start()).get();
    pool.shutdown();
    Checks.equal(2L, py.eval("1 + 1").asLong());
  }

  static void startOnManyThreads() throws Exception {
    Checks.onThreads(8, 0, () -> Checks.equal(2L, Python.start().eval("1 + 1").asLong()));
  }
}
