import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Stream;
import org.packcall.Function;
import org.packcall.ObjectRef;
import org.packcall.PackedException;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMValue;
import org.packcall.WorkerDiedException;

/** Calls, callbacks, handles and the queue. */
public final class Calls {
  public static void valuesOfAnySizeCrossAndTheJvmLoadsNoInterpreter() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Function echo = Scenario.subject(py, "echo");
      for (int size : new int[] {0, 8000, 65507, 65508, 65536, 131043, 3_000_000}) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        Scenario.equal(bytes, echo.call((Object) bytes).asBytes());
        Scenario.equal(
            bytes,
            Scenario.subject(py, "apply")
                .call((Function.Callback) args -> args[0].asBytes(), bytes)
                .asBytes());
      }
      Scenario.equal(14L, py.health().calls());
      Scenario.fails(PythonException.class, "division by zero", () -> py.eval("1 / 0"));
      Scenario.check(
          !Files.readString(Path.of("/proc/self/maps")).contains("libpython"),
          "Python is in the JVM");
    }
  }

  public static void callbacksReenterOneWorkerFromAnyThread() {
    try (Python py = Scenario.pool(1).start()) {
      Function apply = Scenario.subject(py, "apply");
      py.register(
          "factorial",
          args -> {
            long n = args[0].asLong();
            return n == 0 ? 1 : n * apply.call(py.require("factorial"), n - 1).asLong();
          });
      Scenario.equal(3628800L, apply.call(py.require("factorial"), 10).asLong());
      Scenario.equal(
          120L, Scenario.subject(py, "apply_on_thread").call(py.require("factorial"), 5).asLong());
      IllegalStateException thrown = new IllegalStateException("mine");
      Function.Callback failing =
          args -> {
            throw thrown;
          };
      Scenario.check(
          thrown == Scenario.fails(IllegalStateException.class, "mine", () -> apply.call(failing)),
          "another object");
    }
  }

  public static void aWorkerTakesAsManyCallsAsItIsAllowed() throws Exception {
    try (Python py = Scenario.pool(2).callsPerWorker(2).start()) {
      Function pid = Scenario.subject(py, "pid");
      Scenario.equal(
          Set.copyOf(py.health().pids()), Scenario.atOnce(py, 4, () -> pid.call().asLong()));
    }
  }

  public static void theQueueIsBoundedAndFirstComeFirstServed() throws Exception {
    try (Python py = Scenario.pool(1).maxQueue(3).start()) {
      Function next = py.eval("__import__('subject').Counter().next").asFunction();
      Scenario.Busy busy = new Scenario.Busy(py);
      List<CompletableFuture<TVMValue>> waiting = new ArrayList<>();
      while (waiting.size() < 3) {
        waiting.add(next.callAsync());
        Scenario.eventually("a queued call", () -> py.health().queued() == waiting.size());
      }
      Scenario.fails(RejectedExecutionException.class, "maxQueue", () -> next.call());
      Scenario.fails(RejectedExecutionException.class, "maxQueue", () -> next.callAsync().get());
      Scenario.equal(2L, py.health().rejected());
      waiting.remove(1).cancel(true);
      Scenario.eventually("the cancelled call's leaving", () -> py.health().queued() == 2);
      busy.end();
      Scenario.equal(List.of(1L, 2L), waiting.stream().map(call -> call.join().asLong()).toList());
    }
  }

  public static void aHandleStaysWithItsWorker() throws Exception {
    try (Python py = Scenario.pool(2).start();
        Python other = Scenario.pool(1).start()) {
      Function make = Scenario.subject(py, "Counter");
      Function same = py.function("operator", "is_");
      Scenario.Busy busy = new Scenario.Busy(py);
      ObjectRef first = make.call().asObjectRef();
      Scenario.Busy both = new Scenario.Busy(py);
      busy.end();
      ObjectRef second = make.call().asObjectRef();
      both.end();
      for (long expected = 1; expected < 20; expected++) {
        Scenario.equal(expected, first.call("next").asLong());
        Scenario.equal(expected, second.call("next").asLong());
      }
      Scenario.check(same.call(first, first).asBoolean(), "not the same object");
      Scenario.fails(IllegalArgumentException.class, "two workers", () -> same.call(first, second));
      Scenario.fails(
          IllegalArgumentException.class, "", () -> Scenario.subject(other, "echo").call(first));
      Scenario.kill(both.pid);
      Scenario.fails(WorkerDiedException.class, "make the object again", () -> first.call("next"));
      Scenario.equal(20L, second.call("next").asLong());
    }
  }

  public static void aReleaseReachesAnIdleWorker() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      py.exec("class Noisy:\n    def __del__(self): open('released', 'w').close()");
      TVMValue noisy = py.eval("Noisy()");
      Scenario.equal(1, py.liveHandles());
      noisy.release();
      Scenario.eventually("the release", () -> Files.exists(Path.of("released")));
      Scenario.equal(0, py.liveHandles());
    }
  }

  public static void idleWorkersAreNeverWoken() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Path tasks = Path.of("/proc/" + Scenario.subject(py, "pid").call().asLong() + "/task");
      Scenario.eventually(
          "a second with no work",
          () -> {
            List<String> before = schedulerCounts(tasks);
            Thread.sleep(1000);
            return before.equals(schedulerCounts(tasks));
          });
    }
  }

  private static List<String> schedulerCounts(Path tasks) throws IOException {
    List<String> counts = new ArrayList<>();
    try (Stream<Path> threads = Files.list(tasks)) {
      for (Path thread : threads.toList()) {
        counts.add(Files.readString(thread.resolve("stat")));
        Files.readAllLines(thread.resolve("status")).stream()
            .filter(line -> line.contains("ctxt"))
            .forEach(counts::add);
      }
    }
    return counts;
  }

  public static void closingEndsRunningAndWaitingCalls() throws Exception {
    Python py = Scenario.pool(1).start();
    Function echo = Scenario.subject(py, "echo");
    CompletableFuture<TVMValue> running = Scenario.subject(py, "hold_gil").callAsync("started");
    Scenario.eventually("the call's start", () -> Files.exists(Path.of("started")));
    CompletableFuture<TVMValue> waiting = echo.callAsync(1);
    Scenario.eventually("a queued call", () -> py.health().queued() == 1);
    py.close();
    Scenario.equal(0L, ProcessHandle.current().children().count());
    Scenario.fails(WorkerDiedException.class, "pool was closed", running::get);
    Scenario.fails(IllegalStateException.class, "closed", waiting::get);
    Scenario.fails(IllegalStateException.class, "closed", () -> echo.call(1));
    Scenario.check(!py.health().isHealthy(), py.health());
  }

  public static void anUnusableFolderIsNamedWithTheRemedy() {
    System.setProperty("packcall.shm", "missing");
    Scenario.fails(
        PackedException.class,
        "set the system property packcall.shm",
        () -> Scenario.pool(1).start());
  }
}
