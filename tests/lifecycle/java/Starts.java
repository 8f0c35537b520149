import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.packcall.Function;
import org.packcall.Gateway;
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

  static void refuseWhatWindowsLacks() {
    Exception gateway =
        Checks.thrown(UnsupportedOperationException.class, () -> Gateway.listen(Path.of("s")));
    Checks.that(gateway.getMessage().contains("a Gateway needs a Unix socket"), gateway);
    Python.Builder measured = Python.builder().workers(1).recycleAfterBytes(1L << 30);
    Exception memory = Checks.thrown(UnsupportedOperationException.class, measured::start);
    Checks.that(memory.getMessage().contains("use recycleAfterCalls"), memory);
  }

  /** The process ids of a worker and of its child. */
  private static List<Long> family(Python py) {
    py.exec(
        "import os, subprocess, sys; nap = [sys.executable, '-c', 'import time; time.sleep(600)']");
    List<Long> pids = py.eval("[os.getpid(), subprocess.Popen(nap).pid]").asList(Long.class);
    Checks.equal(py.health().pids(), pids.subList(0, 1));
    Checks.that(pids.stream().allMatch(Starts::isRunning), pids);
    return pids;
  }

  static void holdAFamily() {
    Python py = Python.builder().workers(1).start();
    System.out.println("family " + family(py));
    py.eval("sum(range(10**15))"); // with the GIL held
  }

  static void killAWorker() throws InterruptedException {
    try (Python py = Python.builder().workers(1).start()) {
      List<Long> pids = family(py);
      ProcessHandle.of(pids.get(0)).orElseThrow().destroyForcibly();
      awaitEnd(pids);
      Checks.equal(42L, py.eval("6 * 7").asLong());
    }
  }

  static void awaitTheirEnd() throws InterruptedException {
    awaitEnd(
        Stream.of(System.getProperty("pids").split("\\D+")).skip(1).map(Long::valueOf).toList());
  }

  private static void awaitEnd(List<Long> pids) throws InterruptedException {
    Checks.equal(2, pids.size());
    for (int naps = 0; pids.stream().anyMatch(Starts::isRunning); naps++) {
      Checks.that(naps < 600, "still running: " + pids);
      Thread.sleep(100);
    }
  }

  /** An orphan that has ended may never be reaped. */
  private static boolean isRunning(long pid) {
    return ProcessHandle.of(pid).flatMap(process -> process.info().command()).isPresent();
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
