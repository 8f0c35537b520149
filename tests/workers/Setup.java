import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.Callable;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.WorkerDiedException;

/** Set-up reaches every worker, and every replacement. */
public final class Setup {
  private static void killAll(Python py) throws Exception {
    for (long pid : py.health().pids()) {
      Scenario.kill(pid);
    }
  }

  public static void itRunsOnceInIdleBusyAndNewWorkers() throws Exception {
    try (Python py = Scenario.pool(3).start()) {
      py.exec("import packcall\nsteps = ['first']");
      Scenario.Busy busy = new Scenario.Busy(py);
      py.exec("steps.append('second')");
      try (Function word = Function.convertFunc(args -> "third")) {
        py.register("word", word);
      }
      py.exec("steps.append(packcall.Function.require('word')())");
      py.register("word", args -> "later", true);
      busy.end();
      Callable<Object> state =
          () -> py.eval("' '.join([*steps, packcall.Function.require('word')()])").asString();
      Scenario.equal(Set.of("first second third later"), Scenario.atOnce(py, 3, state));
      killAll(py);
      Scenario.equal(Set.of("first second third later"), Scenario.atOnce(py, 3, state));
    }
  }

  public static void aStepThatFailsIsNotReplayed() throws Exception {
    try (Python py = Scenario.pool(2).start()) {
      py.register("name", args -> "kept");
      Scenario.fails(
          IllegalArgumentException.class, "name", () -> py.register("name", args -> "refused"));
      Scenario.fails(PythonException.class, "division", () -> py.exec("1 / 0"));
      Scenario.fails(
          PythonException.class, "File exists", () -> py.exec("open('only-once', 'x').close()"));
      Scenario.fails(
          WorkerDiedException.class, "code 5", () -> py.exec("__import__('os')._exit(5)"));
      py.reload();
      Scenario.equal(
          Set.of("kept"), Scenario.atOnce(py, 2, () -> py.require("name").call().asString()));
    }
  }

  public static void aCallbackOfAStepMayItselfSetUp() throws Exception {
    try (Python py = Scenario.pool(2).start()) {
      py.register(
          "install",
          args -> {
            py.register("installed", inner -> 7);
            return null;
          });
      py.exec("import packcall\npackcall.Function.require('install')()");
      py.reload();
      Scenario.equal(
          Set.of(7L), Scenario.atOnce(py, 2, () -> py.require("installed").call().asLong()));
    }
  }

  public static void anObjectInOneWorkerIsRefused() {
    try (Python py = Scenario.pool(1).start();
        Function pinned = py.eval("lambda: 1").asFunction()) {
      Scenario.fails(
          IllegalArgumentException.class, "every worker", () -> py.register("pinned", pinned));
      py.register("everywhere", Scenario.subject(py, "echo"));
      py.reload();
      Scenario.equal(1L, py.require("everywhere").call(1).asLong());
      Scenario.equal(Scenario.subject(py, "echo"), Scenario.subject(py, "echo"));
    }
  }

  public static void twoPoolsWithDifferentEnvironmentsShareNothing() {
    Path venv = Path.of("venv").toAbsolutePath();
    try (Python first = Scenario.pool(1).start();
        Python second =
            Scenario.pool(1)
                .executable(Path.of(Scenario.subject(first, "make_venv").call(venv).asString()))
                .start()) {
      Scenario.equal(venv.toString(), second.eval("__import__('sys').prefix").asString());
      Scenario.equal(1L, second.function("only_here", "one").call().asLong());
      Scenario.fails(PythonException.class, "only_here", () -> first.importModule("only_here"));
      first.exec("name = 'first'");
      second.exec("name = 'second'");
      Function.Callback askSecond = args -> second.eval("name").asString();
      Scenario.equal("second", Scenario.subject(first, "apply").call(askSecond).asString());
      Scenario.equal("first", first.eval("name").asString());
    }
  }
}
