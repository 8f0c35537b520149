import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.WorkerDiedException;

/** Workers that die. */
public final class Crashes {
  public static void aCrashFailsOnlyItsOwnCallAndSaysWhy() throws Exception {
    try (Python py = Scenario.pool(2).start()) {
      Scenario.Busy bystander = new Scenario.Busy(py);
      WorkerDiedException crash =
          Scenario.fails(
              WorkerDiedException.class, "SIGSEGV", () -> Scenario.subject(py, "segfault").call());
      Scenario.equal(OptionalInt.of(11), crash.signal());
      Scenario.check(crash.stderr().contains("in segfault"), crash.stderr());
      WorkerDiedException exit =
          Scenario.fails(
              WorkerDiedException.class, "code 3", () -> Scenario.subject(py, "leave").call(3));
      Scenario.equal(List.of(3, "last words"), List.of(exit.exitCode(), exit.stderr()));
      bystander.end();
      Scenario.equal(2L, py.health().deaths());
      Scenario.check(py.health().pids().contains(bystander.pid), py.health());
      Scenario.eventually("a replacement", () -> py.health().readyWorkers() == 2);
    }
  }

  public static void aWorkerKilledWhileIdleFailsNoCall() {
    try (Python py = Scenario.pool(1).start()) {
      Function pid = Scenario.subject(py, "pid");
      for (int i = 0; i < 5; i++) {
        long victim = pid.call().asLong();
        ProcessHandle.of(victim).orElseThrow().destroyForcibly();
        Scenario.check(pid.call().asLong() != victim, "it lives");
      }
    }
  }

  public static void aCallIsRetriedOnlyIfAsked() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Function flaky = Scenario.subject(py, "die_at_first");
      Scenario.fails(WorkerDiedException.class, "", () -> flaky.call("once", 1));
      Scenario.equal(1L, Files.size(Path.of("once")));
      Scenario.equal(3L, flaky.withRetries(2).call("thrice", 2).asLong());
      Scenario.fails(WorkerDiedException.class, "", () -> flaky.withRetries(1).call("twice", 9));
      Scenario.equal(2L, Files.size(Path.of("twice")));
    }
  }

  public static void deathsInARowTurnHealthBadUntilACallSucceeds() {
    try (Python py = Scenario.pool(1).start()) {
      Function leave = Scenario.subject(py, "leave");
      for (int i = 0; i < 3; i++) {
        Scenario.check(py.health().isHealthy(), py.health());
        Scenario.fails(WorkerDiedException.class, "", () -> leave.call(7));
      }
      Scenario.check(!py.health().isHealthy(), py.health());
      Scenario.check(
          py.health().lastFailure().orElseThrow().contains("code 7"), py.health().lastFailure());
      py.eval("1");
      Scenario.check(py.health().isHealthy(), py.health());
    }
  }

  public static void whenNoWorkerCanStartCallsFailUntilOneCan() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      py.exec("import os\nif os.path.exists('poison'): os._exit(9)");
      Files.createFile(Path.of("poison"));
      Scenario.kill(py.health().pids().get(0));
      Scenario.equal(
          9,
          Scenario.fails(WorkerDiedException.class, "fails to start", () -> py.eval("1"))
              .exitCode());
      Scenario.check(!py.health().isHealthy(), py.health());
      Files.delete(Path.of("poison"));
      Scenario.eventually("recovery", () -> py.health().isHealthy());
      Scenario.equal(1L, py.eval("1").asLong());
    }
  }

  public static void aForkedChildDoesNotHideItsParentsDeath() {
    try (Python py = Scenario.pool(1).start()) {
      py.exec(
          "import os, time\ndef orphan():\n    if os.fork() == 0:\n"
              + "        while not os.path.exists('noticed'): time.sleep(0.01)\n    os._exit(4)");
      try {
        Scenario.fails(WorkerDiedException.class, "code 4", () -> py.eval("orphan()"));
      } finally {
        py.eval("open('noticed', 'w').close()");
      }
    }
  }
}
