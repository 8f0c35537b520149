import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.packcall.Function;
import org.packcall.Python;

/** Prints each contender's microseconds for a call, as JSON: Scaling WARM_UPS SAMPLES. */
public final class Scaling {
  private static final int CALLS = 4000;
  private static final String CODE =
      """
      import sys, threading
      def work(n):
          total = 0
          for step in range(n):
              total = (total * 31 + step) % 65521
          return total
      def by_itself(count, calls):
          def run():
              for _ in range(calls // count):
                  work(2000)
          threads = [threading.Thread(target=run) for _ in range(count)]
          [thread.start() for thread in threads]
          [thread.join() for thread in threads]
      """;

  private Scaling() {}

  public static void main(String[] args) {
    try (Python py = Python.start()) {
      py.exec(CODE);
      Function work = py.function("__main__", "work");
      Function alone = py.function("__main__", "by_itself");
      Map<String, Runnable> contenders = new LinkedHashMap<>();
      contenders.put("packcall", () -> onThreads(2, work));
      contenders.put("one thread", () -> onThreads(1, work));
      contenders.put("Python, two threads", () -> alone.call(2, CALLS));
      contenders.put("Python, one thread", () -> alone.call(1, CALLS));
      Map<String, List<Double>> samples = new LinkedHashMap<>();
      for (int turn = -Integer.parseInt(args[0]); turn < Integer.parseInt(args[1]); turn++) {
        for (Map.Entry<String, Runnable> each : contenders.entrySet()) {
          long start = System.nanoTime();
          each.getValue().run();
          double micros = (System.nanoTime() - start) / 1e3 / CALLS;
          if (turn >= 0) {
            samples.computeIfAbsent(each.getKey(), name -> new ArrayList<>()).add(micros);
          }
        }
      }
      if (py.eval("sys._is_gil_enabled()").asBoolean()) {
        throw new AssertionError("the GIL is on");
      }
      System.out.println(py.function("json", "dumps").call(samples).asString());
    }
  }

  private static void onThreads(int count, Function work) {
    long expected = 0;
    for (int step = 0; step < 2000; step++) {
      expected = (expected * 31 + step) % 65521;
    }
    long answer = expected;
    Runnable calls =
        () -> {
          for (int call = 0; call < CALLS / count; call++) {
            if (work.call(2000).asLong() != answer) {
              throw new AssertionError("a wrong result");
            }
          }
        };
    List<CompletableFuture<Void>> running = new ArrayList<>();
    while (running.size() < count) {
      running.add(CompletableFuture.runAsync(calls, task -> new Thread(task).start()));
    }
    running.forEach(CompletableFuture::join);
  }
}
