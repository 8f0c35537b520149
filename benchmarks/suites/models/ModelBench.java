import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.packcall.Batching;
import org.packcall.Function;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.NDArray;
import org.packcall.Python;

/** The Java side of models.py: {@code ModelBench FOLDER quick|full}. Prints "ID CONTENDER COST". */
public final class ModelBench {
  private static final int CLIENTS = 16;
  private static final String MINILM = "Xenova/all-MiniLM-L6-v2";

  private final Python py;
  private final boolean quick;
  private final ExecutorService clients = Executors.newFixedThreadPool(CLIENTS);

  /** Feeds, and the first value of what the runtime returns for them when called directly. */
  private record Request(Map<String, NDArray> feeds, String fetch, double expected) {
    void runOn(Model model) {
      NDArray result = model.run(feeds).get(fetch);
      double first =
          fetch.equals("predict") ? result.buffer().getLong() : result.buffer().getFloat();
      if (!(Math.abs(first - expected) < 1e-3)) {
        throw new AssertionError("expected " + expected + ", got " + first);
      }
      result.release();
    }
  }

  private ModelBench(Python py, boolean quick) {
    this.py = py;
    this.quick = quick;
  }

  private List<Request> requests(String set) {
    List<Request> requests = new ArrayList<>();
    for (Object item : py.function("workloads", "requests").call(set).asList()) {
      List<?> row = (List<?>) item;
      Map<String, NDArray> feeds = new HashMap<>();
      ((Map<?, ?>) row.get(0)).forEach((name, array) -> feeds.put((String) name, (NDArray) array));
      requests.add(new Request(feeds, (String) row.get(1), (Double) row.get(2)));
    }
    return requests;
  }

  /** Short alternating turns, as the difference is far smaller than a machine's drift. */
  private void loop() {
    List<Request> requests = requests("equal");
    Function plain = py.function("workloads", "plain_loop");
    try (Model model = Model.load(py, MINILM)) {
      for (int round = -3; round < (quick ? 3 : 30); round++) {
        long start = System.nanoTime();
        requests.forEach(request -> request.runOn(model));
        long middle = System.nanoTime();
        plain.call().close();
        long end = System.nanoTime();
        if (round >= 0) {
          print("loop", "packcall", (middle - start) / 1e6 / requests.size());
          print("loop", "plain", (end - middle) / 1e6 / requests.size());
        }
      }
    }
  }

  private void batching(String set, ModelSource source, int calls) throws Exception {
    List<Request> requests = requests(set);
    try (Model unbatched = Model.load(py, source);
        Model batched = Model.load(py, source, Batching.defaults())) {
      for (int round = -1; round < (quick ? 3 : 7); round++) {
        double with = millisPerCall(batched, requests, quick ? 2 * CLIENTS : calls);
        double without = millisPerCall(unbatched, requests, quick ? 2 * CLIENTS : calls);
        if (round >= 0) {
          print(set, "packcall", with);
          print(set, "unbatched", without);
        }
      }
      System.err.printf("%s: %.1f calls a batch%n", set, batched.stats().meanBatchSize());
    }
  }

  private double millisPerCall(Model model, List<Request> requests, int calls) throws Exception {
    AtomicInteger next = new AtomicInteger();
    Callable<Void> client =
        () -> {
          for (int i; (i = next.getAndIncrement()) < calls; ) {
            requests.get(i % requests.size()).runOn(model);
          }
          return null;
        };
    long start = System.nanoTime();
    for (Future<Void> done : clients.invokeAll(Collections.nCopies(CLIENTS, client))) {
      done.get();
    }
    return (System.nanoTime() - start) / 1e6 / calls;
  }

  private void memory() throws Exception {
    List<Request> requests = requests("memory");
    Function resident = py.function("workloads", "resident_bytes");
    ModelSource source = ModelSource.of("workloads:double");
    try (Model model = Model.load(py, source, Batching.defaults())) {
      int calls = quick ? 2_000 : 100_000;
      millisPerCall(model, requests, calls);
      for (int round = 0; round < 3; round++) {
        long before = resident.call().asLong();
        millisPerCall(model, requests, calls);
        print("memory", "packcall", Math.max(0, resident.call().asLong() - before));
      }
    }
  }

  private static void print(String id, String contender, double cost) {
    System.out.println(id + " " + contender + " " + cost);
  }

  /** Runs every measurement. */
  public static void main(String[] args) throws Exception {
    try (Python py = Python.builder().path(Path.of(args[0])).start()) {
      ModelBench bench = new ModelBench(py, args[1].equals("quick"));
      try {
        bench.loop();
        bench.batching("forest", ModelSource.of("workloads:forest"), 128);
        bench.batching("equal", ModelSource.of(MINILM), 256);
        bench.batching("mixed", ModelSource.of(MINILM), 128);
        bench.memory();
      } finally {
        bench.clients.shutdownNow();
      }
    }
  }
}
