import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.LogManager;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.packcall.BatchedFunction;
import org.packcall.Batching;
import org.packcall.CallTimeoutException;
import org.packcall.Function;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.NDArray;
import org.packcall.PackedException;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMValue;
import org.packcall.WorkerDiedException;

/**
 * Every kind of call beside every kind of fault. Each call must end, with its own answer or a
 * documented exception; afterwards all must be as it was. Properties: workers, seconds and seed.
 */
public final class Chaos {
  private static final int WORKERS = Integer.getInteger("workers", 0);
  private static final long SECONDS = Long.getLong("seconds", 10);
  private static final long SEED = Long.getLong("seed", 1);
  private static final int CALLERS = 6;
  private static final int KINDS = 11;
  private static final List<String> TIMED =
      List.of("echo", "compute", "awaited", "logged", "imported");
  private static final ThreadLocal<Map<String, String>> CONTEXT = new ThreadLocal<>();

  private final Python py;
  private final Map<String, Function> functions = new ConcurrentHashMap<>();
  private final Model model;
  private final AtomicLong answered = new AtomicLong();
  private final Map<String, Integer> seen = new TreeMap<>();
  private final List<Thread> callers = new ArrayList<>();
  private volatile boolean faulty;
  private volatile boolean done;
  private volatile Throwable wrong;

  private Chaos(Python py) {
    this.py = py;
    Stream.concat(TIMED.stream(), Stream.of("called_back", "counted"))
        .forEach(name -> functions.put(name, py.function("chaotic", name)));
    functions.put(
        "negated", BatchedFunction.of(py, "chaotic:negated", Batching.defaults()).asFunction());
    model = Model.load(py, shifted(0));
    if (WORKERS == 0) {
      py.exec("import jpype; jpype.JClass('java.lang.Object')"); // its jar takes a descriptor
    }
  }

  private static ModelSource shifted(int by) {
    return ModelSource.of("chaotic:Shifted").option("by", by);
  }

  public static void everyCallEndsWell() throws Exception {
    LogManager.getLogManager().reset();
    Python.Builder builder = Scenario.host().routeLogging().context(CONTEXT::get);
    if (WORKERS > 0) {
      builder.callsPerWorker(3).spareWorkers(WORKERS - 1).recycleAfterCalls(5000);
    }
    try (Python py = builder.start()) {
      Chaos chaos = new Chaos(py);
      chaos.run(false, 2);
      double before = chaos.run(false, Math.max(1, SECONDS / 60));
      List<Long> atStart = chaos.settledResources();
      chaos.run(true, SECONDS);
      Scenario.eventually(
          "readiness", () -> py.health().isReady() && py.health().readyWorkers() == WORKERS);
      double after = chaos.run(false, Math.max(1, SECONDS / 60));
      System.out.printf("%s%ncalls a second: %.0f, then %.0f%n", chaos.seen, before, after);
      chaos.awaitResources(atStart);
      Scenario.check(WORKERS > 0 || isRunning("Python Reference Queue"), "JPype's thread ended");
    }
  }

  private static boolean isRunning(String name) {
    return Thread.getAllStackTraces().keySet().stream().anyMatch(it -> it.getName().equals(name));
  }

  /** Returns how many calls were answered in a second. */
  private double run(boolean withFaults, long seconds) throws Exception {
    faulty = withFaults;
    done = false;
    answered.set(0);
    callers.clear();
    for (int i = 0; i < CALLERS; i++) {
      Random random = new Random(SEED * CALLERS + i);
      Thread caller = new Thread(() -> keepCalling(random), "caller-" + i);
      caller.setDaemon(true);
      callers.add(caller);
      caller.start();
    }
    Random random = new Random(SEED);
    long start = System.nanoTime();
    for (int turn = 0;
        wrong == null && (System.nanoTime() - start < seconds * 1e9 || withFaults && turn < 8);
        turn++) {
      Thread.sleep(random.nextInt(WORKERS > 0 ? 1200 : 300));
      if (withFaults) {
        int kind = turn < 8 ? turn : random.nextInt(8);
        attempt(() -> strike(kind, random));
      }
    }
    done = true;
    for (Thread caller : callers) {
      caller.join(TimeUnit.SECONDS.toMillis(120));
      if (caller.isAlive()) {
        Thread.getAllStackTraces()
            .forEach((thread, stack) -> System.out.println(thread + " " + List.of(stack)));
        throw new AssertionError("a call never ended: " + py.health());
      }
    }
    if (wrong != null) {
      throw new AssertionError("seed " + SEED + ": " + py.health(), wrong);
    }
    Scenario.check(answered.get() > 0, "no call was answered");
    return answered.get() * 1e9 / (System.nanoTime() - start);
  }

  private void keepCalling(Random random) {
    while (!done && wrong == null) {
      try {
        attempt(() -> call(random));
      } catch (OutOfMemoryError inTheTestItself) {
        LockSupport.parkNanos(10_000_000);
      }
    }
  }

  private void attempt(Scenario.Action action) {
    try {
      action.run();
    } catch (Throwable thrown) {
      Throwable failure = thrown instanceof ExecutionException ? thrown.getCause() : thrown;
      if (!faulty || !isDocumented(failure)) {
        wrong = thrown;
      }
      note(failure.getClass().getSimpleName());
    } finally {
      Thread.interrupted();
    }
  }

  private static boolean isDocumented(Throwable failure) {
    if (failure instanceof PythonException python) {
      return List.of("MemoryError", "RecursionError").contains(python.pythonType())
          || python.getMessage().contains("OutOfMemoryError")
          || python.pythonType().startsWith("org.packcall."); // there was no memory to send it home
    }
    return failure instanceof CallTimeoutException
        || failure instanceof WorkerDiedException
        || failure instanceof CancellationException
        || failure instanceof InterruptedException
        || failure instanceof VirtualMachineError
        // A JVM with no memory throws one error twice, which try-with-resources refuses to
        // suppress.
        || failure instanceof IllegalArgumentException
            && failure.getCause() instanceof OutOfMemoryError
        || failure instanceof PackedException && failure.getCause() instanceof InterruptedException;
  }

  private synchronized void note(String what) {
    seen.merge(what, 1, Integer::sum);
  }

  private Function function(String name, Random random) {
    Function function = functions.get(name);
    return faulty && random.nextInt(3) == 0
        ? function.withTimeout(Duration.ofNanos(1 + random.nextInt(20_000_000)))
        : function;
  }

  private void call(Random random) throws Exception {
    long token = random.nextLong() >> 8;
    double seconds = random.nextDouble() * 0.01;
    CONTEXT.set(Map.of("token", Long.toString(token)));
    int kind = random.nextInt(KINDS);
    switch (kind) {
      case 0, 1, 2, 3, 4 ->
          Scenario.equal(token, function(TIMED.get(kind), random).call(token, seconds).asLong());
      case 5 ->
          Scenario.equal(
              List.of(-token), function("negated", random).call(List.of(token)).asList());
      case 6 -> {
        Function inner = function("compute", random);
        Function.Callback nested = args -> inner.call(args[0], seconds);
        Scenario.equal(token, function("called_back", random).call(token, nested).asLong());
      }
      case 7 -> {
        try (Stream<TVMValue> items = function("counted", random).stream(token, 5)) {
          Scenario.equal(
              LongStream.range(token, token + 5).boxed().toList(),
              items.map(TVMValue::asLong).toList());
        }
      }
      case 8 -> {
        CompletableFuture<TVMValue> future =
            function(TIMED.get(random.nextInt(TIMED.size())), random).callAsync(token, seconds);
        if (faulty && random.nextBoolean()) {
          LockSupport.parkNanos(random.nextInt(5_000_000));
          future.cancel(true);
        }
        Scenario.equal(token, future.get().asLong());
      }
      case 9 -> {
        long[] tokens = LongStream.range(token, token + random.nextInt(30_000)).toArray();
        try (NDArray sent = NDArray.of(tokens);
            NDArray back = function("echo", random).call(sent).asNDArray()) {
          Scenario.equal(tokens, back.asLongArray());
        }
      }
      default -> {
        try (TVMValue result = model.asFunction().call((Object) new long[] {token})) {
          long[] shiftedAndShift = result.asNDArray().asLongArray();
          Scenario.equal(token, shiftedAndShift[0] - shiftedAndShift[1]);
        }
      }
    }
    answered.incrementAndGet();
  }

  private void strike(int kind, Random random) throws Exception {
    List<Long> pids = py.health().pids();
    long victim = pids.isEmpty() ? 0 : pids.get(random.nextInt(pids.size()));
    switch (kind) {
      case 0 -> callers.get(random.nextInt(CALLERS)).interrupt();
      case 1 -> model.replace(shifted(random.nextInt(1000)));
      case 2 -> {
        String name = "name" + random.nextInt();
        py.register(name, args -> null);
        py.remove(name);
      }
      case 3 -> {
        Function echo = random.nextBoolean() ? functions.get("echo") : function("echo", random);
        Throwable thrown = Exhaustion.overflowIn(() -> echo.call(List.of(1)), random.nextInt(50));
        if (!isDocumented(thrown)) {
          throw new AssertionError(thrown);
        }
        note("overflows");
      }
      case 4 -> {
        Exhaustion.withFullHeap(() -> Thread.sleep(200));
        note("full heaps");
      }
      default -> {
        if (victim == 0) {
          callers.forEach(Thread::interrupt);
        } else if (kind == 5) {
          ProcessHandle.of(victim).ifPresent(ProcessHandle::destroyForcibly);
        } else if (kind == 6) {
          Scenario.signal("STOP", victim);
          Thread.sleep(random.nextInt(500));
          if (ProcessHandle.current().children().anyMatch(child -> child.pid() == victim)) {
            Scenario.signal("CONT", victim);
          }
        } else {
          py.reload();
        }
      }
    }
  }

  /** Handles, processes, files, mappings, descriptors, and threads that are not kept for reuse. */
  private List<Long> resources() throws Exception {
    return List.of(
        (long) py.liveHandles(),
        ProcessHandle.current().children().count(),
        Scenario.sharedFiles(),
        Scenario.mappings(ProcessHandle.current().pid()),
        Scenario.count(Path.of("/proc/self/fd")),
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().matches("packcall-\\D.*") || !isParked(thread))
            .count());
  }

  private static boolean isParked(Thread thread) {
    return !thread.getName().startsWith("packcall-")
        || Stream.of(thread.getStackTrace())
            .anyMatch(frame -> List.of("getTask", "linger").contains(frame.getMethodName()));
  }

  /** New workers, since the old ones keep the links of their Python threads. */
  private List<Long> settledResources() throws Exception {
    if (WORKERS > 0) {
      py.reload();
    }
    Scenario.within(
        90, // a handle that an Error left unreleased holds its worker for a minute
        "the old workers' end",
        () -> {
          System.gc(); // a stream that an Error kept from closing holds its worker
          return ProcessHandle.current().children().count() == Math.max(0, 2 * WORKERS - 1);
        });
    Thread.sleep(500);
    return resources();
  }

  private void awaitResources(List<Long> atStart) throws Exception {
    settledResources();
    try {
      Scenario.eventually(
          "the return to " + atStart,
          () -> {
            System.gc(); // for the handles that an Error made their holders drop
            List<Long> now = resources();
            return IntStream.range(0, now.size()).allMatch(i -> now.get(i) <= atStart.get(i));
          });
    } catch (AssertionError leak) {
      new ProcessBuilder("ls", "-l", "/proc/" + ProcessHandle.current().pid() + "/fd")
          .inheritIO()
          .start()
          .waitFor();
      throw leak;
    } finally {
      System.out.println(
          "handles, processes, files, mappings, descriptors, threads: "
              + atStart
              + ", then "
              + resources());
    }
  }

  /** With a module that takes so many seconds to load. */
  public static void replacingSlowWorkersFailsNoCall() throws Exception {
    try (Python py = Scenario.pool(2).spareWorkers(1).recycleAfterCalls(200).start()) {
      py.exec("import time\ntime.sleep(" + SECONDS + ")");
      Function echo =
          Scenario.subject(py, "echo").withTimeout(Duration.ofSeconds(SECONDS).dividedBy(2));
      Scenario.eventually("the set-up", () -> py.health().isReady());
      Load load = new Load(echo);
      Scenario.eventually("recycling", () -> py.health().restarts() >= 2);
      py.reload();
      Scenario.equal(List.of(), load.end());
    }
    try (Python py = Scenario.pool(1).spareWorkers(1).start()) {
      py.exec("import time\ntime.sleep(" + SECONDS + ")");
      Load load =
          new Load(
              Scenario.subject(py, "echo").withTimeout(Duration.ofSeconds(SECONDS).dividedBy(2)));
      Scenario.kill(py.health().pids().get(0));
      Scenario.eventually("a new spare", () -> ProcessHandle.current().children().count() == 2);
      Thread.sleep(SECONDS * 1000);
      List<Throwable> failures = load.end();
      Scenario.check(
          failures.size() <= 1 && failures.stream().allMatch(WorkerDiedException.class::isInstance),
          failures);
    }
  }

  private static final class Load {
    private final List<Throwable> failures = new ArrayList<>();
    private final List<Thread> threads = new ArrayList<>();
    private volatile boolean ended;

    Load(Function echo) {
      for (int i = 0; i < 4; i++) {
        threads.add(new Thread(() -> keepCalling(echo)));
        threads.get(i).setDaemon(true);
        threads.get(i).start();
      }
    }

    private void keepCalling(Function echo) {
      for (long token = 0; !ended; token++) {
        try {
          Scenario.equal(token, echo.call(token, 0.005).asLong());
        } catch (RuntimeException | AssertionError failure) {
          synchronized (failures) {
            failures.add(failure);
          }
        }
      }
    }

    List<Throwable> end() throws InterruptedException {
      ended = true;
      for (Thread thread : threads) {
        thread.join();
      }
      return failures;
    }
  }
}
