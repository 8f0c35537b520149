import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.packcall.CallTimeoutException;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMValue;

/** Threads, locks and stacks. A deadlock shows as a program that does not end. */
public final class Threading {
  private static final Python PY = Python.start();

  public static void main(String[] args) throws Exception {
    Checks.run(Threading.class, args);
  }

  private static Function lambda(String source) {
    return PY.eval(source).asFunction();
  }

  static void handleOutlivesItsThread() throws Exception {
    long before = PY.liveHandles();
    Function[] made = new Function[1];
    Checks.onThreads(1, 0, () -> made[0] = lambda("lambda x: x + 1"));
    Checks.equal(2L, made[0].call(1).asLong());
    Checks.onThreads(4, 0, made[0]::release);
    Checks.that(PY.liveHandles() == before, PY.liveHandles());
  }

  static void threadStateIsFreed() throws Exception {
    Function.register("threading.note", a -> null);
    PY.exec(
        """
        import packcall, threading, time
        local, freed = threading.local(), []
        class Noted:
            def __del__(self):
                freed.append(packcall.Function.require('threading.note')())
        def keep():
            local.value = Noted()
        def wait_for(count):
            while len(freed) < count:
                time.sleep(0.01)
        """);
    Function keep = lambda("keep");
    for (int i = 0; i < 25; i++) {
      Checks.onThreads(4, 0, keep::call);
    }
    lambda("wait_for").call(100);
  }

  /** JPype attaches for the first Java object, which takes longer than this deadline. */
  static void aDeadlineSparesJPypesStart() {
    Function host = lambda("lambda uri: str(uri.getHost())");
    Function endless = lambda("lambda uri: any(False for _ in iter(int, 1))");
    URI uri = URI.create("s3://bucket/key");
    Checks.thrown(
        CallTimeoutException.class, () -> endless.withTimeout(Duration.ofMillis(20)).call(uri));
    Checks.equal("bucket", host.call(uri).asString());
  }

  /** These loops would keep the GIL from JPype, whose start no deadline may cut short. */
  static void otherCallsStopWhileJPypeStarts() throws Exception {
    PY.exec(
        """
        import sys, threading, types
        held, go_on = threading.Event(), threading.Event()
        def hold(name, *_):
            if name == 'jpype':
                held.set()
                go_on.wait()
        sys.meta_path.insert(0, types.SimpleNamespace(find_spec=hold))
        """);
    Function endless = lambda("lambda: any(False for _ in iter(int, 1))");
    Future<?> attaching = lambda("str").callAsync(URI.create("s3://bucket/key"));
    PY.exec("held.wait()");
    Function timed = endless.withTimeout(Duration.ofMillis(20));
    for (int tries = 0; !Checks.thrown(CallTimeoutException.class, timed::call).stopped(); ) {
      Checks.that(++tries < 5, "no call stops");
    }
    PY.exec("go_on.set()");
    attaching.get();
  }

  static void aGeneratorKeepsItsThreadForAVirtualReader() throws Exception {
    PY.exec(
        """
        import threading
        local = threading.local()
        def repeat(value):
            local.value = value
            for _ in range(50): yield local.value
        """);
    Function repeat = lambda("repeat");
    ExecutorService virtual = virtualThreads();
    List<Future<List<Long>>> seen = new ArrayList<>();
    for (int i = 0; i < 20; i++) {
      int own = i;
      seen.add(virtual.submit(() -> repeat.stream(own).map(TVMValue::asLong).distinct().toList()));
    }
    for (int i = 0; i < seen.size(); i++) {
      Checks.equal(List.of((long) i), seen.get(i).get());
    }
  }

  private static ExecutorService virtualThreads() throws Exception {
    return (ExecutorService)
        Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
  }

  static void gilIsDroppedWhileJavaRuns() throws Exception {
    CountDownLatch inside = new CountDownLatch(4);
    Function meet =
        Function.convertFunc(
            a -> {
              inside.countDown();
              return inside.await(60, TimeUnit.SECONDS);
            });
    Function apply = lambda("lambda f: f()");
    Checks.onThreads(4, 0, () -> Checks.equal(true, apply.call(meet).asBoolean()));
  }

  static void monitorsAndTheCollector() throws Exception {
    Object monitor = new Object();
    Function locked =
        Function.convertFunc(
            a -> {
              synchronized (monitor) {
                return 1;
              }
            });
    Function make = lambda("lambda f: type('C', (), {'__del__': lambda self: f()})()");
    Function apply = lambda("lambda f: f()");
    Checks.onThreads(
        4,
        0,
        () -> {
          for (int i = 0; i < 500; i++) {
            synchronized (monitor) {
              make.call(locked);
            }
            Checks.equal(1L, apply.call(locked).asLong());
            if (i % 250 == 0) {
              System.gc();
            }
          }
        });
  }

  private static final class SlowToInitialise {
    static final long VALUE = PY.eval("__import__('time').sleep(0.2) or 42").asLong();
  }

  static void classInitialisation() throws Exception {
    Function read = Function.convertFunc(a -> SlowToInitialise.VALUE);
    Function apply = lambda("lambda f: f()");
    Checks.onThreads(4, 0, () -> Checks.equal(42L, apply.call(read).asLong()));
  }

  static void runawayRecursion() throws Exception {
    Function apply = lambda("lambda f: f(f)");
    Function again = Function.convertFunc(a -> apply.call(a[0]));
    for (long kilobytes : new long[] {256, 1024, 16 << 10}) {
      Checks.onThreads(1, kilobytes << 10, () -> expectTooDeep(() -> apply.call(again)));
    }
  }

  static void recursionThroughC() throws Exception {
    PY.exec(
        """
        import json
        def nested(): return json.loads('[' * 100_000)
        def mapped(_=None): return list(map(mapped, [0]))
        """);
    for (long kilobytes : new long[] {256, 1024}) {
      Checks.onThreads(
          1,
          kilobytes << 10,
          () -> {
            expectTooDeep(lambda("nested")::call);
            expectTooDeep(lambda("mapped")::call);
          });
    }
  }

  private static void expectTooDeep(Checks.Action action) {
    Throwable failure = Checks.thrown(Throwable.class, action);
    Checks.that(
        failure instanceof StackOverflowError
            || failure instanceof PythonException python
                && python.pythonType().equals("RecursionError"),
        failure);
    Checks.equal(2L, PY.eval("1 + 1").asLong());
  }

  static void linearAlgebraOnASmallStack() throws Exception {
    PY.exec(
        """
        import numpy as np
        def solves(n):
            a = np.random.default_rng(0).random((n, n)) + n * np.eye(n)
            x = np.linalg.solve(a, np.ones(n))
            return np.allclose(a @ x, 1) and np.allclose(np.linalg.inv(a) @ a, np.eye(n))
        """);
    Function solves = lambda("solves");
    Checks.equal(true, solves.call(100).asBoolean());
    Checks.onThreads(2, 1 << 20, () -> Checks.equal(true, solves.call(600).asBoolean()));
  }

  /** Each call waits for a virtual thread that has yet to start, so a pinned carrier hangs. */
  static void virtualThreadsKeepTheirCarriers() throws Exception {
    ExecutorService virtual = virtualThreads();
    CountDownLatch inside = new CountDownLatch(8);
    ThreadLocal<String> transaction = new ThreadLocal<>();
    Function slow =
        Function.convertFunc(
            a -> {
              Checks.equal("mine", transaction.get());
              inside.countDown();
              inside.await();
              return virtual.submit(() -> 1).get();
            });
    Function apply = lambda("lambda f: f()");
    List<Future<Long>> calls = new ArrayList<>();
    for (int i = 0; i < 1000; i++) {
      calls.add(
          virtual.submit(
              () -> {
                transaction.set("mine");
                return apply.call(slow).asLong();
              }));
    }
    for (Future<Long> call : calls) {
      Checks.equal(1L, call.get());
    }
  }
}
