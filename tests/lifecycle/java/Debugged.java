import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.packcall.Function;
import org.packcall.Python;

/**
 * Runs the code that sets a debugger up, and then calls debugged.price from each kind of thread.
 */
public final class Debugged {
  public static void main(String[] args) throws Exception {
    Python.Builder builder = Python.builder().path(Path.of("."));
    ExecutorService earlier = Executors.newSingleThreadExecutor();
    ExecutorService later = Executors.newSingleThreadExecutor();
    try (Python py = (args[0].equals("workers") ? builder.workers(1) : builder).start()) {
      Function price = py.function("debugged", "price");
      earlier.submit(() -> price.call("unwatched")).get();
      py.exec(args[1]);
      price.call("main");
      earlier.submit(() -> price.call("earlier")).get();
      later.submit(() -> price.call("later")).get();
      price.withTimeout(Duration.ofMinutes(1)).call("deadline");
      price.callAsync("future").get();
    } finally {
      earlier.shutdown();
      later.shutdown();
    }
  }
}
