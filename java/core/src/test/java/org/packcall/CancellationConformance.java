package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.eventually;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A cancellation ends its own call, and leaves everything else as it was. */
class CancellationConformance {
  private static final Duration LONG = Duration.ofSeconds(30);
  private static final String SOURCE =
      """
      import dataclasses, logging, os, queue, sys, threading, traceback
      import packcall
      log, items, condition = logging.Logger("busy"), queue.Queue(), threading.Condition()
      log.addHandler(logging.FileHandler(os.devnull))
      def with_locks():
          log.warning("row")
          items.put(1)
          with condition: condition.notify()
          return items.get()
      def noting(started, ended, work, *args):
          try:
              started()
              while True: work(*args)
          except packcall.CallCancelled as stop:
              ended([frame.f_globals["__name__"] for frame, _ in traceback.walk_tb(stop.__traceback__)])
      def locks_are_free():
          thread = threading.Thread(target=with_locks, daemon=True)
          thread.start()
          thread.join(20)
          return not thread.is_alive()
      def importing(folder, started):
          sys.path.insert(0, folder)
          sys.modules["import_started"] = started
          try:
              import slow_to_import
              while True: pass
          finally:
              sys.path.remove(folder)
              del sys.modules["import_started"]
      def doubled(rows):
          rows[0]()
          while len(rows) > 1: pass
          return [0]
      @dataclasses.dataclass
      class Pair:
          left: object
          right: object
      def shared(join, depth):
          value = 1
          for _ in range(depth): value = join(value, value)
          return value
      """;

  private record Pair(Object left, Object right) {}

  private static Python py;

  @BeforeAll
  static void start() {
    Python.Builder builder = Hosts.builder();
    py = (Hosts.isWorkers() ? builder.callsPerWorker(3).killGrace(LONG) : builder).start();
    py.exec(SOURCE);
  }

  @AfterAll
  static void stop() {
    py.close();
  }

  private static Function main(String name) {
    return py.function("__main__", name);
  }

  @Test
  void theStandardLibrarysLocksAreLeftFree() throws Exception {
    py.exec(
        """
        stops = queue.SimpleQueue()
        def locking(started):
            def work():
                log.warning("row")
                items.put(1)
                items.get()
            noting(started, stops.put, work)
        """);
    for (int round = 0; round < 25; round++) {
      CountDownLatch started = new CountDownLatch(2);
      List<CompletableFuture<TVMValue>> rivals =
          List.of(
              main("locking").callAsync((Runnable) started::countDown),
              main("locking").callAsync((Runnable) started::countDown));
      started.await();
      Thread.sleep(1);
      for (CompletableFuture<TVMValue> call : rivals) {
        call.cancel(true);
        List<Object> stack = py.eval("stops.get(timeout=30)").asList();
        assertTrue(
            stack.stream().filter(name -> !name.equals("__main__")).count() <= 1, "" + stack);
      }
    }
    assertTrue(main("locks_are_free").call().asBoolean());
  }

  @Test
  void aCancellationThatAwaitsANativeCallHoldsUpNoTracedThread() throws Exception {
    py.exec(
        """
        import _thread, time
        gate = _thread.allocate_lock()
        gate.acquire()
        def blocked(started):
            started()
            gate.acquire()
        def traced_for(seconds):
            earlier, end = sys.gettrace(), time.monotonic() + seconds
            sys.settrace(lambda *event: None)
            while time.monotonic() < end: shared(max, 1)
            sys.settrace(earlier)
            return True
        """);
    CountDownLatch started = new CountDownLatch(1);
    CompletableFuture<TVMValue> call = main("blocked").callAsync((Runnable) started::countDown);
    started.await();
    Thread.sleep(50);
    call.cancel(true);
    try {
      assertTrue(main("traced_for").callAsync(0.5).get(20, TimeUnit.SECONDS).asBoolean());
    } finally {
      py.exec("gate.release()");
    }
  }

  @Test
  void anImportIsFinishedFirst(@TempDir Path folder) throws Exception {
    Files.writeString(
        folder.resolve("slow_to_import.py"),
        """
        import sys, time
        sys.modules["import_started"]()
        for _ in range(50): time.sleep(0.01)
        whole = True
        """);
    CountDownLatch started = new CountDownLatch(1);
    CompletableFuture<TVMValue> call =
        main("importing").callAsync(folder.toString(), (Runnable) started::countDown);
    started.await();
    call.cancel(true);
    eventually(() -> py.eval("'import_started' not in sys.modules").asBoolean());
    assertTrue(py.eval("sys.modules.pop('slow_to_import').whole").asBoolean());
  }

  @Test
  void aBatchThatAllItsCallersLeaveHoldsUpNobody() throws Exception {
    try (BatchedFunction batched =
        BatchedFunction.of(py, "__main__:doubled", Batching.defaults().verify(false))) {
      Function function = batched.asFunction();
      Semaphore running = new Semaphore(0);
      CountDownLatch queued = new CountDownLatch(1);
      Function.Callback hold =
          args -> {
            running.release();
            return queued.await(30, TimeUnit.SECONDS);
          };
      CompletableFuture<TVMValue> first = function.callAsync(List.of(hold));
      running.acquire();
      List<CompletableFuture<TVMValue>> batch = new ArrayList<>();
      for (int waiting = 1; waiting <= 2; waiting++) {
        batch.add(function.callAsync(List.of(hold)));
        eventually(() -> batched.stats().queued() == batch.size());
      }
      queued.countDown();
      first.get();
      running.acquire();
      for (int failed = 1; failed <= 2; failed++) {
        batch.get(2 - failed).cancel(true);
        long expected = failed;
        eventually(() -> batched.stats().failures() == expected);
      }
      assertEquals(List.of(0L), function.withTimeout(LONG).call(List.of(hold)).asList());
    }
  }

  @Test
  void aLargeConversionIsGivenUpHalfWay() throws Exception {
    // Reading a field runs no Python code, takes long, and leaves a trace.
    py.exec(
        """
        import functools, itertools
        reads = itertools.count()
        @dataclasses.dataclass(init=False, eq=False)
        class Costly:
            value: int
        slow_reads = map(sum, map(range, map(min, itertools.repeat(1000), reads)))
        Costly.value = property(functools.partial(next, slow_reads))
        def costly(started):
            rows = [Costly()] * 2_000_000
            started()
            return rows
        """);
    CountDownLatch started = new CountDownLatch(1);
    CompletableFuture<TVMValue> call = main("costly").callAsync((Runnable) started::countDown);
    started.await();
    eventually(() -> py.eval("next(reads)").asLong() > 10_000);
    call.cancel(true);
    long[] last = {0};
    eventually(() -> last[0] + 1 == (last[0] = py.eval("next(reads)").asLong()));
    assertTrue(last[0] < 2_000_000, last[0] + " were read");
  }

  @Test
  void sharedPartsThatWouldExpandPastTheLimitAreRefused() {
    for (String value :
        List.of(
            "shared(lambda a, b: [a, b], 40)",
            "shared(lambda a, b: {'a': a, 'b': b}, 40)",
            "shared(Pair, 40)",
            "['x' * 100_000] * 100_000",
            "[[0] * 50] * 10_000_000")) {
      fails(PythonException.class, () -> py.eval(value), "2 GiB", "shared");
    }
    Object lists = 1;
    Object pairs = 1;
    for (int depth = 0; depth < 40; depth++) {
      lists = List.of(lists, lists);
      pairs = new Pair(pairs, pairs);
    }
    for (Object value : List.of(lists, pairs, Collections.nCopies(100_000, "x".repeat(100_000)))) {
      fails(IllegalArgumentException.class, () -> main("shared").call(value), "2 GiB", "shared");
    }
  }

  @Test
  void sharedPartsThatFitArriveInFull() {
    List<Object> row = List.of("x".repeat(100_000), new Pair(1L, new int[] {7}), 2L);
    Function echo =
        lambda("lambda rows: [[len(rows), rows[-1][0], int(rows[-1][1]['right'][0])]] * 200");
    List<Object> back = echo.call(Collections.nCopies(100, row)).asList();
    assertEquals(Collections.nCopies(200, List.of(100L, row.get(0), 7L)), back);
  }
}
