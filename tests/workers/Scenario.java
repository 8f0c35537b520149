import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Runs the scenario "Class.method", and holds what scenarios share. */
public final class Scenario {
  interface Action {
    void run() throws Exception;
  }

  private Scenario() {}

  public static void main(String[] args) throws Exception {
    // Only packcall is to believe it, as the JDK would look for that system's classes.
    String system = System.getProperty("os.name");
    System.setProperty("os.name", System.getProperty("scenario.system", system));
    Class.forName("org.packcall.internal.util.Platform");
    System.setProperty("os.name", system);
    String[] name = args[0].split("\\.");
    Class.forName(name[0]).getMethod(name[1]).invoke(null);
  }

  static Python.Builder pool(int workers) {
    return Python.builder().workers(workers).path(Path.of(System.getProperty("scenario.modules")));
  }

  /** As many workers as the system property "workers" says; by default, in-process. */
  static Python.Builder host() {
    int workers = Integer.getInteger("workers", 0);
    return workers > 0
        ? pool(workers)
        : Python.builder().path(Path.of(System.getProperty("scenario.modules")));
  }

  static Function subject(Python py, String name) {
    return py.function("subject", name);
  }

  static void check(boolean holds, Object what) {
    if (!holds) {
      throw new AssertionError(what);
    }
  }

  static void equal(Object expected, Object actual) {
    check(
        Objects.deepEquals(expected, actual),
        "expected, and got: " + Arrays.deepToString(new Object[] {expected, actual}));
  }

  static <T extends Throwable> T fails(Class<T> type, String words, Action action) {
    try {
      action.run();
    } catch (Throwable thrown) {
      Throwable failure = thrown instanceof ExecutionException ? thrown.getCause() : thrown;
      if (type.isInstance(failure) && String.valueOf(failure.getMessage()).contains(words)) {
        return type.cast(failure);
      }
      throw new AssertionError("expected " + type + " with '" + words + "'", failure);
    }
    throw new AssertionError("expected " + type);
  }

  static void eventually(String what, Callable<Boolean> condition) throws Exception {
    within(40, what, condition);
  }

  static void within(int seconds, String what, Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      check(
          System.nanoTime() - start < TimeUnit.SECONDS.toNanos(seconds), "never happened: " + what);
      Thread.sleep(2);
    }
  }

  static boolean isAlive(long pid) {
    return ProcessHandle.of(pid).isPresent();
  }

  static void signal(String name, long pid) throws Exception {
    new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid).start().waitFor();
  }

  /** Set-up that waits, in a worker that runs it later, for as long as the file "hold" exists. */
  static void addGate(Python py) {
    py.exec("import os, time\nwhile os.path.exists('hold'): time.sleep(0.01)");
  }

  static void kill(long pid) throws Exception {
    ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly);
    eventually("the end of " + pid, () -> !isAlive(pid));
  }

  /** Makes {@code count} calls that are all in Python at once, and gives their answers. */
  static Set<Object> atOnce(Python py, int count, Callable<Object> nested) throws Exception {
    CyclicBarrier all = new CyclicBarrier(count);
    Function.Callback meet =
        args -> {
          all.await(40, TimeUnit.SECONDS);
          return nested.call();
        };
    Function apply = subject(py, "apply");
    Set<Object> answers = new HashSet<>();
    for (var call : Stream.generate(() -> apply.callAsync(meet)).limit(count).toList()) {
      answers.add(call.get().as(Object.class));
    }
    return answers;
  }

  /** A call that keeps a worker busy until it is ended. */
  static final class Busy {
    private final CountDownLatch ended = new CountDownLatch(1);
    private final CompletableFuture<TVMValue> call;
    final long pid;

    Busy(Python py) throws Exception {
      CompletableFuture<Long> started = new CompletableFuture<>();
      Function.Callback hold =
          args -> {
            started.complete(py.eval("__import__('os').getpid()").asLong());
            ended.await();
            return null;
          };
      call = subject(py, "apply").callAsync(hold);
      pid = started.get();
    }

    void end() throws Exception {
      ended.countDown();
      call.get();
    }
  }

  static long count(Path folder) throws Exception {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.count();
    }
  }

  /** How many of the pools' files the process has mapped. */
  static long mappings(long pid) throws Exception {
    try (Stream<String> lines = Files.lines(Path.of("/proc/" + pid + "/maps"))) {
      return lines.filter(line -> line.contains("packcall-pool-")).count();
    }
  }

  /** The number of files in the pools' folders in memory. */
  static long sharedFiles() throws Exception {
    long files = 0;
    try (Stream<Path> folders = Files.list(Path.of(System.getProperty("packcall.shm")))) {
      for (Path folder : folders.toList()) {
        files += count(folder);
      }
    }
    return files;
  }
}
