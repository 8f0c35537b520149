import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.packcall.CallTimeoutException;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.PythonException;

/** A thread's stack or the heap runs out, at whatever line. */
public final class Exhaustion {
  private static Object[] hog;

  /** Fills the heap to the last byte, for as long as {@code meanwhile} runs. */
  static void withFullHeap(Scenario.Action meanwhile) throws Exception {
    try {
      fillHeap();
      meanwhile.run();
    } finally {
      hog = null;
    }
  }

  private static void fillHeap() {
    for (int size = 1 << 16; size > 0; ) {
      try {
        Object[] next = new Object[size];
        next[0] = hog;
        hog = next;
      } catch (OutOfMemoryError full) {
        size /= 16;
      }
    }
  }

  /** Runs {@code call} ever nearer to the end of a stack, until it overflows there. */
  static Throwable overflowIn(Runnable call, int padding) throws InterruptedException {
    Throwable[] thrown = {null};
    Runnable recurse =
        () -> {
          try {
            descend(call, padding);
          } catch (Throwable failure) {
            thrown[0] = failure;
          }
        };
    Thread thread = new Thread(null, recurse, "deep", 256 << 10);
    thread.start();
    thread.join();
    return thrown[0];
  }

  private static int descend(Runnable call, int skipped) {
    if (skipped <= 0) {
      call.run();
    }
    return descend(call, skipped <= 0 ? -skipped % 7 + 3 : skipped - 1) + 1;
  }

  public static void noSlotIsLostToAStackOverflow() throws Exception {
    try (Python py = Scenario.host().start()) {
      Function echo = Scenario.subject(py, "echo");
      Function patient = echo.withTimeout(Duration.ofSeconds(30));
      for (int round = 0; round < 12; round++) {
        Function function = round % 2 == 0 ? echo : patient;
        Throwable thrown =
            overflowIn(
                () -> Scenario.equal(List.of(1L), function.call(List.of(1)).asList()), round);
        boolean isRefusal =
            thrown instanceof PythonException python
                && python.pythonType().equals("RecursionError");
        if (!(thrown instanceof StackOverflowError || isRefusal)) {
          throw new AssertionError(thrown);
        }
        Scenario.equal("after", patient.call("after").asString());
      }
    }
  }

  /** While the heap is full, a thread of the worker connects, and then the worker ends. */
  public static void noDescriptorIsLostToAFullHeap() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      py.register("nothing", args -> null);
      py.exec(
          """
          import os, threading, packcall
          def later():
              threading.Timer(1.0, packcall.Function.require("nothing")).start()
              threading.Timer(1.3, os._exit, [1]).start()
          """);
      Function later = py.function("__main__", "later");
      long first = Long.MAX_VALUE;
      for (int round = 0; round < 4; round++) {
        long pid = py.health().pids().get(0);
        later.call();
        if (round == 0) { // it loads the classes, and what the JDK keeps open
          Thread.sleep(1600);
        } else {
          withFullHeap(() -> Thread.sleep(1600));
        }
        Scenario.eventually(
            "a new worker", () -> py.health().isReady() && !py.health().pids().contains(pid));
        long most = first;
        Scenario.eventually("no more than " + most + " descriptors", () -> descriptors() <= most);
        first = round == 0 ? descriptors() : first;
      }
    }
  }

  private static long descriptors() throws Exception {
    return Scenario.count(Path.of("/proc/self/fd"));
  }

  public static void pythonSeesAFullHeapAndTheHousekeeperOutlivesIt() throws Exception {
    try (Python py = Scenario.host().start()) {
      py.exec(
          """
          def cause(fill):
              try:
                  fill()
              except BaseException as error:
                  global seen
                  seen = f"{type(error).__name__} {error}"
          count = 0
          def spin():
              global count
              while True: count += 1
          """);
      Function.Callback fill =
          args -> {
            fillHeap();
            return new long[1 << 22]; // more than another thread could free meanwhile
          };
      Function cause = py.function("__main__", "cause");
      cause.call((Function.Callback) args -> null);
      try {
        cause.call(fill);
        Thread.sleep(300);
      } catch (OutOfMemoryError inReadingTheReply) {
        // It has been to Python by now.
      } finally {
        hog = null;
      }
      String seen = py.eval("seen").asString();
      Scenario.check(seen.contains("OutOfMemoryError") && !seen.contains("Recursion"), seen);
      Function spin = py.function("__main__", "spin").withTimeout(Duration.ofMillis(50));
      Scenario.fails(CallTimeoutException.class, "", spin::call);
      long[] last = {-1};
      Scenario.eventually("its end", () -> last[0] == (last[0] = py.eval("count").asLong()));
    }
  }
}
