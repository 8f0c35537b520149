package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.eventually;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Futures, coroutines, deadlines and interrupts. */
class AsyncConformance {
  private final Python py = Hosts.python();

  AsyncConformance() {
    py.exec(
        """
        import asyncio
        def spin(started, ended):
            try:
                started()
                while True: pass
            finally:
                ended()
        async def nap(started, ended):
            try:
                started()
                await asyncio.sleep(600)
            finally:
                ended()
        async def loop_id():
            await asyncio.sleep(0)
            return id(asyncio.get_running_loop())
        async def plus_one(future): return await future + 1
        async def via(f): return f()
        async def exits(): raise SystemExit(4)
        """);
  }

  private Function main(String name) {
    return py.function("__main__", name);
  }

  @Test
  void anAsyncCallOutlivesItsArguments() throws Exception {
    CompletableFuture<TVMValue> sum;
    try (Function f = py.eval("lambda a: int(a.sum())").asFunction();
        NDArray tensor = NDArray.of(new int[] {1, 2})) {
      sum = f.callAsync(tensor);
    }
    assertEquals(3, sum.get().asLong());
    assertInstanceOf(
        PythonException.class,
        fails(ExecutionException.class, lambda("lambda: 1 / 0").callAsync()::get).getCause());
  }

  @Test
  void coroutinesRunOnOneLoopAndMayNest() {
    long loop = main("loop_id").call().asLong();
    assertEquals(loop, main("loop_id").callAsync().join().asLong());
    assertNotEquals(0, main("via").pushArg(a -> main("loop_id").call()).invoke().asLong());
    fails(PythonException.class, main("exits")::call, "SystemExit: 4");
    assertEquals(loop, main("loop_id").call().asLong());
  }

  @Test
  void pythonAwaitsAJavaFuture() {
    Executor later = CompletableFuture.delayedExecutor(20, TimeUnit.MILLISECONDS);
    assertEquals(
        42, main("plus_one").call(CompletableFuture.supplyAsync(() -> 41, later)).asLong());
    IllegalStateException own = new IllegalStateException();
    assertSame(
        own,
        fails(
            IllegalStateException.class,
            () -> main("plus_one").call(CompletableFuture.failedFuture(own))));
  }

  @Test
  void cancellingAFutureStopsTheWork() throws Exception {
    for (String name : List.of("spin", "nap")) {
      CountDownLatch started = new CountDownLatch(1);
      CountDownLatch ended = new CountDownLatch(1);
      CompletableFuture<TVMValue> work =
          main(name).callAsync((Runnable) started::countDown, (Runnable) ended::countDown);
      assertTrue(started.await(60, TimeUnit.SECONDS));
      long restarts = py.health().restarts();
      assertTrue(work.cancel(true));
      // A worker that is slow to stop is killed instead.
      eventually(() -> ended.getCount() == 0 || py.health().restarts() > restarts);
      assertEquals(2, py.eval("1 + 1").asLong());
    }
  }

  @Test
  void cancellingAsACallFinishesNeverHitsTheNextCall() {
    Function quick = py.function("builtins", "abs");
    for (int i = 0; i < 200; i++) {
      quick.callAsync(-1).cancel(true);
      assertEquals(i, quick.callAsync(-i).join().asLong());
    }
  }

  @Test
  void anInterruptStopsPurePython() {
    Thread caller = Thread.currentThread();
    Runnable interrupt = caller::interrupt;
    PackedException stopped =
        fails(
            PackedException.class,
            () -> main("spin").call(interrupt, (Runnable) () -> {}),
            "interrupted");
    assertTrue(Thread.interrupted());
    assertInstanceOf(InterruptedException.class, stopped.getCause());
    assertEquals(2, py.eval("1 + 1").asLong());
  }

  @Test
  void aDeadlineEndsTheWaitAndTellsWhetherTheWorkStopped() {
    Duration brief = Duration.ofMillis(300);
    try (Python own = Hosts.builder().start()) {
      own.exec(
          "import time, threading\n"
              + "gate = threading.Lock(); gate.acquire()\n"
              + "def blocked(): gate.acquire()");
      Function blocked = own.function("__main__", "blocked");
      assertEquals(
          Hosts.isWorkers(),
          fails(CallTimeoutException.class, blocked.withTimeout(brief)::call, "300 ms").stopped());
      own.exec("gate.release()");
      own.exec("spins = 0\ndef busy():\n  global spins\n  while True: spins += 1");
      fails(
          CallTimeoutException.class,
          own.function("__main__", "busy").args().timeout(brief)::invoke);
      eventually(() -> own.eval("spins == (time.sleep(0.05) or spins)").asBoolean());
    }
  }

  @Test
  void theBuildersDeadlineAppliesToEveryCall() {
    try (Python own = Hosts.builder().timeout(Duration.ofSeconds(2)).start()) {
      fails(
          CallTimeoutException.class,
          () -> own.eval("any(False for _ in iter(int, 1))"),
          "2000 ms");
      assertEquals(1, own.eval("1").asLong());
    }
  }
}
