import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMValue;

/** Mixed calls under load. Its argument scales the counts; 1 is the full run. */
public final class Soak {
  private static final int THREADS = 16;
  private static final Python PY = Python.start();
  private static final AtomicReference<Throwable> FAILURE = new AtomicReference<>();

  static {
    PY.exec(
        """
        import numpy as np, threading
        local = threading.local()
        def echo(value):
            local.last = 'seen'
            return value
        def add(a, b): return a + b
        def apply(f, x): return f(x)
        def ones(n): return np.ones(n)
        def total(a): return a.sum()
        def closure(x): return lambda: x
        def fail(x): raise ValueError(x)
        """);
  }

  private static final Function ECHO = PY.function("__main__", "echo");
  private static final Function ADD = PY.function("__main__", "add");
  private static final Function APPLY = PY.function("__main__", "apply");
  private static final Function ONES = PY.function("__main__", "ones");
  private static final Function TOTAL = PY.function("__main__", "total");
  private static final Function CLOSURE = PY.function("__main__", "closure");
  private static final Function FAIL = PY.function("__main__", "fail");

  public static void main(String[] args) throws Exception {
    double scale = Double.parseDouble(args[0]);
    long handles = PY.liveHandles();
    load(Math.min(scale, 0.1));
    long warm = residentKilobytes();
    long start = System.nanoTime();
    load(scale);
    long seconds = (System.nanoTime() - start) / 1_000_000_000;
    long end = residentKilobytes();
    long leaked = PY.liveHandles() - handles;
    double growth = 100.0 * (end - warm) / warm;
    System.out.printf(
        "%.0f calls, %.0f threads, %.0f virtual threads in %d s; resident %d MB after warm-up and"
            + " %d MB at the end (%+.1f%%); %d live handles%n",
        50e6 * scale, 10e3 * scale, 100e3 * scale, seconds, warm >> 10, end >> 10, growth, leaked);
    System.exit(growth <= 5 && leaked == 0 ? 0 : 1);
  }

  private static void load(double scale) throws Exception {
    onThreads((long) (50e6 * scale / THREADS));
    for (int made = 0; made < 10e3 * scale; made += THREADS) {
      onThreads(10);
    }
    ExecutorService virtual =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    Semaphore room = new Semaphore(1000);
    for (int i = 0; i < 100e3 * scale; i++) {
      long first = i;
      room.acquire();
      virtual.execute(
          () -> {
            calls(first, 1);
            room.release();
          });
    }
    room.acquire(1000);
    if (FAILURE.get() != null) {
      throw new AssertionError(FAILURE.get());
    }
  }

  private static void onThreads(long callsEach) throws InterruptedException {
    Thread[] threads = new Thread[THREADS];
    for (int i = 0; i < THREADS; i++) {
      threads[i] = new Thread(() -> calls(0, callsEach));
      threads[i].start();
    }
    for (Thread thread : threads) {
      thread.join();
    }
  }

  private static void calls(long first, long count) {
    try {
      for (long i = first; i < first + count; i++) {
        if (!call(i)) {
          throw new AssertionError("call " + i + " gave a wrong result");
        }
      }
    } catch (RuntimeException | Error failure) {
      FAILURE.compareAndSet(null, failure);
    }
  }

  private static boolean call(long i) {
    if (i % 1000 == 999) {
      try {
        FAIL.call(i);
        return false;
      } catch (PythonException expected) {
        return expected.getMessage().contains(Long.toString(i));
      }
    }
    switch ((int) (i % 10)) {
      case 0:
        return ECHO.call("text é " + i).asString().equals("text é " + i);
      case 1:
        Map<String, List<Long>> map = Map.of("key", List.of(i, -i));
        return ECHO.call(map).asMap().equals(map);
      case 2:
        try (Function twice = Function.convertFunc(a -> 2 * a[0].asLong())) {
          return APPLY.call(twice, i).asLong() == 2 * i;
        }
      case 3:
        try (TVMValue ones = ONES.call(64)) {
          return ones.asNDArray().asDoubleArray()[63] == 1;
        }
      case 4:
        try (NDArray array = NDArray.of(new long[] {i, 1})) {
          return TOTAL.call(array).asLong() == i + 1;
        }
      case 5:
        try (TVMValue closure = CLOSURE.call(i)) {
          return !closure.isNull();
        }
      default:
        return ADD.pushArg(i).pushArg(1).invoke().asLong() == i + 1;
    }
  }

  private static long residentKilobytes() throws Exception {
    System.gc();
    Thread.sleep(500);
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("VmRSS:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .findFirst()
        .orElseThrow();
  }
}
