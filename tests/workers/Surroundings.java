import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.ObjectRef;
import org.packcall.Python;
import org.packcall.WorkerDiedException;

/** What a worker is started with, what it makes, and what it leaves behind. */
public final class Surroundings {
  interface Resource extends AutoCloseable {
    String whose();

    @Override
    void close();
  }

  private static Object variable(Python py, String name) {
    return Scenario.subject(py, "variable").call(name).as(Object.class);
  }

  public static void eachWorkerKeepsItsVariablesThroughReplacement() throws Exception {
    Path folder = Files.createDirectory(Path.of("my folder")).toRealPath();
    try (Python py =
        Scenario.pool(2)
            .spareWorkers(1)
            .env("PLACE", "overridden")
            .env("BOTH", "a $b=c")
            .env(index -> Map.of("PLACE", "" + index))
            .directory(folder)
            .start()) {
      Function variable = Scenario.subject(py, "variable");
      Callable<Object> both =
          () -> variable.call("PLACE").asString() + variable.call("BOTH").asString();
      for (long pid : py.health().pids()) {
        Scenario.kill(pid);
        Scenario.equal(Set.of("0a $b=c", "1a $b=c"), Scenario.atOnce(py, 2, both));
      }
      Scenario.equal(folder.toString(), py.function("os", "getcwd").call().asString());
      String share = "" + Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
      Scenario.equal(
          System.getenv().getOrDefault("OMP_NUM_THREADS", share), variable(py, "OMP_NUM_THREADS"));
    }
    Scenario.fails(IllegalArgumentException.class, "A=B", () -> Scenario.pool(1).env("A=B", ""));
    Scenario.fails(IllegalArgumentException.class, "value", () -> Scenario.pool(1).env("A", null));
    Scenario.fails(
        IllegalStateException.class, "workers(n)", () -> Python.builder().env("A", "").start());
  }

  public static void aWrappersVariablesReachTheWorkersAndLimitTheirThreads() throws Exception {
    Path wrapper = Path.of("python-wrapper");
    Files.writeString(Files.createDirectory(Path.of("lib")).resolve("wrapped.py"), "");
    Files.writeString(
        wrapper,
        "#!/bin/sh\nexport WRAPPED='a\nb' OMP_NUM_THREADS=7 MKL_NUM_THREADS=6 PYTHONPATH=$PWD/lib\n"
            + "unset HOME\n'"
            + System.getProperty("packcall.python")
            + "' \"$@\"\n");
    wrapper.toFile().setExecutable(true);
    try (Python py = Scenario.pool(1).executable(wrapper.toAbsolutePath()).start()) {
      py.importModule("wrapped");
      Scenario.equal("a\nb", variable(py, "WRAPPED"));
      Scenario.equal(null, variable(py, "HOME"));
      Scenario.equal("7", variable(py, "OMP_NUM_THREADS"));
    }
    try (Python py =
        Scenario.pool(1).executable(wrapper.toAbsolutePath()).threadsPerWorker(3).start()) {
      Scenario.equal("3", variable(py, "OMP_NUM_THREADS"));
      Scenario.equal(null, variable(py, "MKL_NUM_THREADS"));
      py.exec("from packcall.models._runtime import threads_or_share");
      Scenario.equal(3L, py.eval("threads_or_share(None)").asLong());
    }
  }

  public static void aCreatedObjectIsInEveryWorkerAndSurvivesThem() throws Exception {
    try (Python py = Scenario.pool(2).start()) {
      Resource resource = py.create("subject:Resource", "r").as(Resource.class);
      for (long pid : py.health().pids()) {
        Scenario.kill(pid);
      }
      Set<Object> answers = Scenario.atOnce(py, 2, resource::whose);
      List<Long> pids = py.health().pids();
      Scenario.equal(Set.of("r " + pids.get(0), "r " + pids.get(1)), answers);
      resource.close();
      for (long pid : pids) {
        Scenario.eventually("its close()", () -> Files.exists(Path.of("closed-" + pid)));
      }
      try (ObjectRef inOne = Scenario.subject(py, "Counter").call().asObjectRef()) {
        Scenario.fails(
            IllegalArgumentException.class,
            "every worker",
            () -> py.create("subject:Resource", inOne));
      }
    }
  }

  public static void everyWorkerCreatesFromTheSameArguments() throws Exception {
    try (Python py = Scenario.pool(2).start();
        NDArray weights = NDArray.of(new float[] {8})) {
      py.exec("def halved(x):\n  x /= 2\n  return x.tolist()");
      ObjectRef made = py.create("__main__:halved", weights);
      weights.copyFrom(new float[] {100});
      for (int round = 0; round < 2; round++) {
        Scenario.equal(4.0, made.call("__getitem__", 0).asDouble());
        py.reload();
      }
      Scenario.fails(
          IllegalArgumentException.class,
          "pass a list",
          () -> py.create("builtins:set", List.of(1).iterator()));
    }
  }

  public static void aWorkersChildrenEndWithIt() throws Exception {
    long afterClose;
    try (Python py = Scenario.pool(1).start()) {
      Function startChild = Scenario.subject(py, "start_child");
      long afterCrash = startChild.call().asLong();
      Scenario.fails(WorkerDiedException.class, "", () -> Scenario.subject(py, "leave").call(1));
      Scenario.eventually("the orphan's end", () -> !isRunning(afterCrash));
      afterClose = startChild.call().asLong();
      Scenario.check(isRunning(afterClose), "it did not start");
    }
    Scenario.eventually("the last child's end", () -> !isRunning(afterClose));
  }

  public static void aWorkersGroupEndsWithIt() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      long child = py.eval("__import__('subprocess').Popen(['sleep', '60']).pid").asLong();
      Scenario.check(isRunning(child), "it did not start");
      Scenario.fails(WorkerDiedException.class, "", () -> Scenario.subject(py, "leave").call(1));
      Scenario.eventually("the orphan's end", () -> !isRunning(child));
    }
  }

  /** An orphan that has ended may never be reaped. */
  private static boolean isRunning(long pid) {
    return ProcessHandle.of(pid).flatMap(process -> process.info().command()).isPresent();
  }

  public static void foldersThatAreRemovedAreMadeAgain() throws Exception {
    try (Python py = Scenario.pool(1).start();
        NDArray early = py.empty(3)) {
      Function doubleInto = Scenario.subject(py, "double_into");
      List<Long> pids = py.health().pids();
      new ProcessBuilder("sh", "-c", "rm -r shm/* tmp/packcall*").start().waitFor();
      Scenario.subject(py, "echo").call(early).release();
      doubleInto.call(new float[] {1, 2, 3}, early);
      Scenario.equal(new float[] {2, 4, 6}, early.asFloatArray());
      Function.Callback seven = args -> 7;
      Scenario.equal(7L, Scenario.subject(py, "apply_on_thread").call(seven).asLong());
      Scenario.equal(pids, py.health().pids());
      py.reload();
    }
  }
}
