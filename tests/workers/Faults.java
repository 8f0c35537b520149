import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.packcall.CallTimeoutException;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.WorkerDiedException;

/** Kills workers at random under load. */
public final class Faults {
  private static final int KILLS = 200;
  private static final int THREADS = 16;
  private static final Path DESCRIPTORS = Path.of("/proc/self/fd");

  private final AtomicLong answered = new AtomicLong();
  private final AtomicLong died = new AtomicLong();
  private final AtomicLong timedOut = new AtomicLong();
  private final Function echo;
  private final Function apply;
  private final Function doubleInto;
  private volatile boolean done;

  private Faults(Python py) {
    echo = Scenario.subject(py, "echo");
    apply = Scenario.subject(py, "apply");
    doubleInto = Scenario.subject(py, "double_into");
  }

  public static void randomKills() throws Exception {
    // The JVM opens some files for good when it first uses a socket or a process.
    Scenario.pool(1).start().close();
    long descriptorsWithNoPool = Scenario.count(DESCRIPTORS);
    try (Python py = Scenario.pool(3).timeout(Duration.ofSeconds(5)).start()) {
      long descriptors = Scenario.count(DESCRIPTORS);
      long files = Scenario.sharedFiles();
      Faults faults = new Faults(py);
      faults.run(py);
      py.reload(); // the last workers keep blocks for their next calls
      Scenario.eventually("three processes", () -> ProcessHandle.current().children().count() == 3);
      Scenario.eventually(
          "the descriptors' return", () -> Scenario.count(DESCRIPTORS) <= descriptors);
      Scenario.eventually("the shared files' return", () -> Scenario.sharedFiles() == files);
      Scenario.equal(0, py.liveHandles());
      System.out.printf(
          "%s answered, %s died, %s timed out; %s%n",
          faults.answered, faults.died, faults.timedOut, py.health());
    }
    Scenario.equal(0L, ProcessHandle.current().children().count());
    Scenario.eventually(
        "the last descriptors' return", () -> Scenario.count(DESCRIPTORS) <= descriptorsWithNoPool);
  }

  private void run(Python py) throws Exception {
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    List<Future<?>> callers = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      Random random = new Random(i);
      callers.add(threads.submit(() -> keepCalling(random)));
    }
    threads.shutdown();
    Random random = new Random(THREADS);
    try {
      for (int kills = 0; kills < KILLS; kills++) {
        long before = answered.get();
        Scenario.eventually(
            "an answer", () -> answered.get() > before + 20 && py.health().readyWorkers() > 0);
        Thread.sleep(random.nextInt(20));
        List<Long> pids = py.health().pids();
        long victim = pids.get(random.nextInt(pids.size()));
        Scenario.kill(victim);
        Scenario.eventually("the pool's noticing", () -> !py.health().pids().contains(victim));
      }
    } finally {
      done = true;
      for (Future<?> caller : callers) {
        caller.get(60, TimeUnit.SECONDS);
      }
    }
    Scenario.check(py.health().deaths() >= KILLS - timedOut.get(), py.health());
    Scenario.check(died.get() > 0, "no kill hit a call");
  }

  private void keepCalling(Random random) {
    while (!done) {
      try {
        callOnce(random);
        answered.incrementAndGet();
      } catch (WorkerDiedException expected) {
        died.incrementAndGet();
      } catch (CallTimeoutException expected) {
        timedOut.incrementAndGet();
      }
    }
  }

  private void callOnce(Random random) {
    long token = random.nextLong();
    switch (random.nextInt(5)) {
      case 0 -> Scenario.equal(token, echo.call(token, 0.002).asLong());
      case 1 ->
          Scenario.equal(
              token, apply.call((Function.Callback) args -> echo.call(args[0]), token).asLong());
      case 2 -> {
        byte[] bytes = new byte[150_000];
        random.nextBytes(bytes);
        Scenario.equal(bytes, echo.call((Object) bytes).asBytes());
      }
      case 3 -> {
        try (NDArray source = NDArray.of(new long[] {token});
            NDArray target = NDArray.of(new long[1])) {
          doubleInto.call(source, target);
          Scenario.equal(new long[] {2 * token}, target.asLongArray());
        }
      }
      default -> {
        try (NDArray source = NDArray.of(new long[] {token});
            NDArray back = echo.call(source).asNDArray()) {
          Scenario.equal(new long[] {token}, back.asLongArray());
        }
      }
    }
  }
}
