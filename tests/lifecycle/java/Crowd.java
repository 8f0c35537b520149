import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.packcall.CallTimeoutException;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMValue;

/** Threads that use every shared table at once, as only a Python with no GIL lets them. */
public final class Crowd {
  private static final int THREADS = 8;
  private static final String CODE =
      """
      import dataclasses, gc, sys, threading
      import numpy as np, packcall

      @dataclasses.dataclass
      class Cat:
          size: int
      @dataclasses.dataclass
      class Dog:
          size: int

      shared_list, shared_dict, kept = ["0"] * 20, dict.fromkeys(range(20), "0"), [None]
      def adder(n): return lambda x: x + n
      def apply(callback, n): return callback(n)
      def swap(callback):
          old, kept[0] = kept[0], callback
          return old and old(1)
      def kind(pets: list[Cat | Dog]): return [type(pet).__name__ for pet in pets]
      def churn(n):
          shared_list[n % 20] = shared_dict[n % 20] = str(n)
          return [shared_list, shared_dict]
      def doubled(x): return x * 2
      def fail(n): raise KeyError(n)
      def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
      def pushed_here_is_not_there():
          seen, echo = [], packcall.Function.convertFunc(lambda *given: given).pushArg(1)
          thread = threading.Thread(target=lambda: seen.append(echo.invoke().value))
          thread.start()
          thread.join()
          return seen == [()] and echo.invoke().value == (1,)
      """;

  record Cat(int size) {}

  record Dog(int size) {}

  /** Crowd WORKERS SECONDS; prints whether there was a GIL. */
  public static void main(String[] args) throws Exception {
    Python.Builder builder = Python.builder();
    if (!args[0].equals("0")) {
      builder.workers(1).callsPerWorker(THREADS).killGrace(Duration.ofSeconds(60));
    }
    try (Python py = builder.start()) {
      py.exec(CODE);
      long end = System.nanoTime() + Duration.ofSeconds(Long.parseLong(args[1])).toNanos();
      while (System.nanoTime() - end < 0) { // threads come and go too
        Checks.onThreads(THREADS, 8 << 20, () -> work(py));
      }
      System.out.println(py.eval("getattr(sys, '_is_gil_enabled', lambda: True)()").asBoolean());
    }
  }

  private static void work(Python py) {
    for (int step = 0; step < 200; step++) {
      int n = ThreadLocalRandom.current().nextInt(1000);
      switch (n < 990 ? n % 7 : 7 + n % 3) {
        case 0 -> {
          try (TVMValue add = call(py, "adder", n)) {
            Checks.equal(n + 1L, add.asFunction().call(1).asLong());
          }
        }
        case 1 -> {
          Function.Callback back = given -> call(py, "doubled", given[0]).asLong();
          Checks.equal(2L * n, call(py, "apply", back, n).asLong());
        }
        case 2 -> {
          TVMValue old = call(py, "swap", (Function.Callback) given -> given[0].asLong() + 1);
          Checks.that(old.isNull() || old.asLong() == 2, old);
        }
        case 3 ->
            Checks.equal(
                List.of("Dog", "Cat"),
                call(py, "kind", List.of(new Dog(n), new Cat(n))).asList(String.class));
        case 4 -> Checks.equal(20, ((Map<?, ?>) call(py, "churn", n).asList().get(1)).size());
        case 5 -> {
          try (NDArray given = NDArray.of(new long[] {n, 1});
              TVMValue result = call(py, "doubled", given)) {
            Checks.equal(2L * n, result.as(long[].class)[0]);
          }
        }
        case 6 -> {
          Exception thrown = Checks.thrown(PythonException.class, () -> call(py, "fail", n));
          Checks.that(thrown.getMessage().endsWith("KeyError: " + n), thrown);
        }
        case 7 -> {
          try (Function fib = py.function("__main__", "fib")) {
            Function timed = fib.withTimeout(Duration.ofMillis(5));
            Checks.thrown(CallTimeoutException.class, () -> timed.call(90));
          }
        }
        case 8 -> Checks.that(call(py, "pushed_here_is_not_there").asBoolean(), "it leaked");
        default -> py.eval("gc.collect(0)");
      }
    }
  }

  private static TVMValue call(Python py, String name, Object... args) {
    try (Function function = py.function("__main__", name)) {
      return function.call(args);
    }
  }
}
