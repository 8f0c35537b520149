import java.nio.file.Files;
import java.nio.file.Path;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;

/** Programs whose ends test_cleanup.py watches. */
public final class Exits {
  public static void stayBusy() throws Exception {
    Python py = Scenario.pool(2).start();
    NDArray shared = py.empty(1000);
    Scenario.subject(py, "hold_gil").callAsync("started");
    Scenario.eventually("the call's start", () -> Files.exists(Path.of("started")));
    System.out.println("busy");
    System.in.read();
    shared.release();
  }

  public static void returnWithoutClosing() {
    Function echo = Scenario.subject(Scenario.pool(2).start(), "echo");
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(() -> System.out.println("hook got " + echo.call(42, 0.3).asLong())));
  }

  public static void closeWithExitHandler() {
    try (Python py = Scenario.pool(1).start()) {
      py.exec("import atexit\natexit.register(print, 'goodbye')");
    }
    System.out.println("closed");
  }
}
