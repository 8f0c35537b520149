import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.packcall.BatchedFunction;
import org.packcall.Batching;
import org.packcall.CallTimeoutException;
import org.packcall.Function;
import org.packcall.Health;
import org.packcall.PackedException;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Deadlines, interrupts and cancellation. */
public final class Deadlines {
  private static final Duration SHORT = Duration.ofMillis(300);

  public static void aDeadlineKillsAndReplacesAStuckWorker() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Function pid = Scenario.subject(py, "pid");
      Map<String, Object[]> stuck =
          Map.of(
              "echo", new Object[] {"late", 600},
              "hold_gil", new Object[] {"started"});
      for (var call : stuck.entrySet()) {
        long before = pid.call().asLong();
        Function limited = Scenario.subject(py, call.getKey()).withTimeout(SHORT);
        Scenario.check(
            Scenario.fails(
                    CallTimeoutException.class, "killed", () -> limited.call(call.getValue()))
                .stopped(),
            call);
        Scenario.check(
            !Scenario.isAlive(before) && pid.call().asLong() != before, "the worker was kept");
      }
      Health health = py.health();
      Scenario.equal(
          List.of(2L, 2L, 0L), List.of(health.timeouts(), health.restarts(), health.deaths()));
      Scenario.check(health.isHealthy(), health);
    }
  }

  public static void aLateCallThatEndsWithinTheGraceCostsNoWorker() throws Exception {
    try (Python py = Scenario.pool(1).killGrace(Duration.ofSeconds(60)).start()) {
      Function pid = Scenario.subject(py, "pid");
      long before = pid.call().asLong();
      Function.Callback nothing = args -> null;
      for (String name : List.of("spin", "apply_for_ever")) {
        Function limited = Scenario.subject(py, name).withTimeout(SHORT);
        Scenario.fails(CallTimeoutException.class, "", () -> limited.call(nothing));
      }
      Function stuck = Scenario.subject(py, "until_gone").withTimeout(SHORT);
      CallTimeoutException late =
          Scenario.fails(CallTimeoutException.class, "killGrace", () -> stuck.call("stuck"));
      Scenario.check(!late.stopped() && !py.health().isReady(), py.health());
      Files.delete(Path.of("stuck"));
      Scenario.equal(before, pid.call().asLong());
      Scenario.check(py.health().isReady(), py.health());
    }
  }

  public static void aCallThatOutlastsTheGraceIsKilledAfterItsCallerHasLeft() {
    try (Python py = Scenario.pool(1).killGrace(Duration.ofMillis(800)).start()) {
      Function pid = Scenario.subject(py, "pid");
      long before = pid.call().asLong();
      Function echo = Scenario.subject(py, "echo").withTimeout(SHORT);
      Scenario.fails(CallTimeoutException.class, "", () -> echo.call(1, 600));
      Scenario.check(pid.call().asLong() != before, "the worker was kept");
    }
  }

  public static void aDeadlineHoldsWhileAWorkerCatchesUp() throws Exception {
    try (Python py = Scenario.pool(2).start()) {
      Function pid = Scenario.subject(py, "pid");
      Scenario.Busy behind = new Scenario.Busy(py);
      Scenario.addGate(py);
      Files.createFile(Path.of("hold"));
      behind.end();
      Scenario.Busy other = new Scenario.Busy(py);
      Scenario.check(other.pid != behind.pid, "a call went to the worker that is behind");
      Scenario.fails(
          CallTimeoutException.class, "never started", () -> pid.withTimeout(SHORT).call());
      Files.delete(Path.of("hold"));
      Scenario.equal(behind.pid, pid.call().asLong());
      other.end();
    }
  }

  public static void nothingWaitsOnAStuckSibling() throws Exception {
    try (Python py = Scenario.pool(2).start();
        BatchedFunction batched = BatchedFunction.of(py, "subject:echo", Batching.defaults())) {
      CompletableFuture<TVMValue> stuck = Scenario.subject(py, "hold_gil").callAsync("started");
      Scenario.eventually("the call's start", () -> Files.exists(Path.of("started")));
      batched.call(List.of(1));
      Scenario.equal(1L, batched.stats().calls());
      stuck.cancel(true);
      Scenario.eventually("a replacement", () -> py.health().restarts() == 1);
      Scenario.signal("STOP", py.health().pids().get(1));
      Scenario.equal("1", py.function("json", "dumps").call(1).asString());
      py.exec("x = 1");
    }
  }

  public static void thePoolsDeadlineAppliesUnlessAFunctionHasItsOwn() {
    try (Python py = Scenario.pool(1).timeout(SHORT).start()) {
      Function echo = Scenario.subject(py, "echo");
      Scenario.equal(1L, echo.withTimeout(Duration.ofSeconds(60)).call(1, 0.5).asLong());
      Scenario.fails(CallTimeoutException.class, "", () -> echo.call(2, 600));
      Scenario.equal(3L, echo.withTimeout(Duration.ofSeconds(60)).call(3).asLong());
    }
  }

  public static void aDeadlineInTheQueueKillsNothing() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Function pid = Scenario.subject(py, "pid");
      Scenario.Busy busy = new Scenario.Busy(py);
      Scenario.fails(
          CallTimeoutException.class, "never started", () -> pid.withTimeout(SHORT).call());
      busy.end();
      Scenario.equal(busy.pid, pid.call().asLong());
    }
  }

  public static void anInterruptStopsPythonCodeAndKillsOnlyNativeCode() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Function pid = Scenario.subject(py, "pid");
      Function echo = Scenario.subject(py, "echo");
      Thread caller = Thread.currentThread();
      Function.Callback interrupt =
          args -> {
            caller.interrupt();
            return null;
          };
      // On a busy machine the cancellation may miss its moment of grace.
      Scenario.eventually(
          "a call that stops and leaves its worker alive",
          () -> {
            long before = pid.call().asLong();
            Scenario.fails(
                PackedException.class,
                "interrupted",
                () -> Scenario.subject(py, "spin").call(interrupt));
            Scenario.check(Thread.interrupted(), "the interrupt was swallowed");
            return before == pid.call().asLong();
          });

      long before = pid.call().asLong();
      CompletableFuture<TVMValue> stuck = Scenario.subject(py, "hold_gil").callAsync("started");
      Scenario.eventually("the call's start", () -> Files.exists(Path.of("started")));
      stuck.cancel(true);
      Scenario.equal("next", echo.call("next").asString());
      Scenario.check(before != pid.call().asLong(), "the worker was kept");
    }
  }

  public static void noLateReplyReachesAnotherCaller() {
    try (Python py = Scenario.pool(1).start()) {
      Function echo = Scenario.subject(py, "echo");
      Random random = new Random(1);
      for (long i = 0; i < 500; i++) {
        CompletableFuture<TVMValue> abandoned = echo.callAsync(-1, random.nextInt(3) * 0.0005);
        LockSupport.parkNanos(random.nextInt(1_000_000));
        abandoned.cancel(true);
        Scenario.equal(i, echo.withRetries(1).call(i).asLong());
      }
    }
  }
}
