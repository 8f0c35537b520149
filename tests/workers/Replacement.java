import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.packcall.BatchedFunction;
import org.packcall.Batching;
import org.packcall.Function;
import org.packcall.ObjectRef;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMValue;
import org.packcall.WorkerDiedException;

/** Recycling and reloading. */
public final class Replacement {
  public static void aWorkerIsRecycledOnlyOnceItsSuccessorIsReady() throws Exception {
    try (Python py = Scenario.pool(1).recycleAfterCalls(3).start()) {
      Function pid = Scenario.subject(py, "pid");
      py.exec("import os\nassert not os.path.exists('poison')");
      Scenario.addGate(py);
      Files.createFile(Path.of("poison"));
      long first = pid.call().asLong();
      pid.call();
      Scenario.equal(1L, ProcessHandle.current().children().count());
      Scenario.eventually(
          "a start that fails",
          () -> {
            Scenario.equal(first, pid.call().asLong());
            return py.health().lastFailure().isPresent();
          });
      Files.move(Path.of("poison"), Path.of("hold"));
      Scenario.equal(first, pid.call().asLong());
      Scenario.check(py.health().isReady(), py.health());
      Files.delete(Path.of("hold"));
      Scenario.eventually("the old worker's end", () -> !Scenario.isAlive(first));
      Scenario.equal(List.of(0L, 1L), List.of(py.health().deaths(), py.health().restarts()));
    }
  }

  public static void aWorkerIsRecycledWhenItHasGrown() throws Exception {
    try (Python py = Scenario.pool(1).recycleAfterBytes(100 << 20).start()) {
      Function hoard = Scenario.subject(py, "hoard");
      long first = hoard.call(10).asLong();
      Scenario.equal(first, hoard.call(120).asLong());
      Scenario.eventually("its end", () -> !Scenario.isAlive(first));
    }
  }

  public static void aSpareThatHasFollowedTheSetupTakesOverAtOnce() throws Exception {
    try (Python py = Scenario.pool(1).spareWorkers(1).start()) {
      Scenario.addGate(py);
      py.exec("word = 'set up'");
      Function leave = Scenario.subject(py, "leave");
      Scenario.equal(1, py.health().readyWorkers());
      Files.createFile(Path.of("hold")); // no new worker can become ready
      Scenario.fails(WorkerDiedException.class, "code 3", () -> leave.call(3));
      Scenario.equal("set up", py.eval("word").asString());
      Scenario.fails(WorkerDiedException.class, "code 3", () -> leave.call(3));
      Scenario.check(!py.health().isReady(), py.health());
      Files.delete(Path.of("hold"));
      Scenario.eventually(
          "a worker and a spare",
          () -> py.health().isReady() && ProcessHandle.current().children().count() == 2);
    }
  }

  public static void streamsSpreadOutAndOutliveReloads() throws Exception {
    try (Python py = Scenario.pool(2).start()) {
      Function pids = Scenario.subject(py, "pids");
      Map<Long, Iterator<TVMValue>> streams = new HashMap<>();
      for (int i = 0; i < 4; i++) {
        Iterator<TVMValue> stream = pids.stream(2).iterator();
        streams.put(stream.next().asLong(), stream);
        if (i == 0) {
          Scenario.check(
              !streams.containsKey(Scenario.subject(py, "pid").call().asLong()), "it went there");
        } else if (i % 2 == 1) {
          py.reload();
        }
      }
      Scenario.equal(4, streams.size());
      streams.forEach(
          (pid, stream) -> {
            Scenario.equal(pid, stream.next().asLong());
            Scenario.check(!stream.hasNext(), "it goes on");
          });
      Scenario.eventually("their end", () -> ProcessHandle.current().children().count() == 2);
    }
  }

  public static void aServedFunctionOutlivesTheObjectThatGaveIt() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Function echo = BatchedFunction.of(py, "subject:echo", Batching.defaults()).asFunction();
      System.gc();
      Thread.sleep(300);
      py.reload();
      Scenario.equal(List.of(1L), echo.call(List.of(1)).asList());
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
