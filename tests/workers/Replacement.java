import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.packcall.Function;
import org.packcall.ObjectRef;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.WorkerDiedException;

/** Recycling and reloading. */
public final class Replacement {
  public static void aWorkerIsRecycledAfterSoManyCalls() throws Exception {
    try (Python py = Scenario.pool(1).recycleAfterCalls(3).start()) {
      Function pid = Scenario.subject(py, "pid");
      Map<Long, Integer> served = new LinkedHashMap<>();
      for (int i = 0; i < 10; i++) {
        served.merge(pid.call().asLong(), 1, Integer::sum);
      }
      Scenario.equal(List.of(3, 3, 3, 1), List.copyOf(served.values()));
      Scenario.eventually(
          "the old workers' end", () -> ProcessHandle.current().children().count() == 1);
      Scenario.equal(0L, py.health().deaths());
    }
  }

  public static void aWorkerIsRecycledWhenItHasGrown() {
    try (Python py = Scenario.pool(1).recycleAfterBytes(100 << 20).start()) {
      Function hoard = Scenario.subject(py, "hoard");
      long first = hoard.call(10).asLong();
      Scenario.equal(first, hoard.call(120).asLong());
      Scenario.check(hoard.call(1).asLong() != first, "it was kept");
    }
  }

  public static void aRetiredWorkerStaysForItsHandles() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      long old = py.health().pids().get(0);
      ObjectRef counter = Scenario.subject(py, "Counter").call().asObjectRef();
      py.reload();
      Scenario.check(Scenario.subject(py, "pid").call().asLong() != old, "it still takes calls");
      Scenario.equal(1L, counter.call("next").asLong());
      counter.release();
      Scenario.eventually("its end", () -> !Scenario.isAlive(old));

      ObjectRef forgotten = Scenario.subject(py, "Counter").call().asObjectRef();
      py.reload();
      ObjectRef newer = Scenario.subject(py, "Counter").call().asObjectRef();
      py.reload();
      Scenario.fails(
          WorkerDiedException.class, "recycled or reloaded", () -> forgotten.call("next"));
      Scenario.equal(1L, newer.call("next").asLong());
    }
  }

  public static void reloadSwapsInNewCodeWithNoFailedCall() throws Exception {
    Path source = Files.writeString(Path.of("edited.py"), "def version(): return 1");
    try (Python py = Scenario.pool(2).path(Path.of("")).start()) {
      Function version = py.function("edited", "version");
      AtomicBoolean done = new AtomicBoolean();
      CompletableFuture<Long> load =
          CompletableFuture.supplyAsync(
              () -> {
                long newest = 0;
                for (boolean last = false; !last; ) {
                  last = done.get();
                  long seen = version.call().asLong();
                  Scenario.check(seen >= newest, "old code ran after new");
                  newest = seen;
                }
                return newest;
              });
      for (long edit = 2; edit <= 3; edit++) {
        Files.writeString(source, "def version(): return " + edit);
        py.reload();
        Scenario.equal(edit, version.call().asLong());
      }
      List<Long> kept = py.health().pids();
      Files.writeString(source, "def version(: return 4");
      Scenario.equal(
          "SyntaxError", Scenario.fails(PythonException.class, "", py::reload).pythonType());
      Scenario.equal(kept, py.health().pids());
      done.set(true);
      Scenario.equal(3L, load.get());
      Scenario.eventually(
          "the other workers' end", () -> ProcessHandle.current().children().count() == 2);
    }
  }
}
