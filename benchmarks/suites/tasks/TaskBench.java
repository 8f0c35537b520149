import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import ai.djl.huggingface.translator.TextEmbeddingTranslator;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.Python;
import org.packcall.PythonName;

/**
 * The Java side of tasks.py: {@code TaskBench FOLDER quick|full}. Prints ID, contender and cost.
 */
public final class TaskBench {
  private static final ExecutorService THREADS = Executors.newFixedThreadPool(16);
  private static boolean quick;

  record Row(
      double a, double b, double c, double d, double e, int count, boolean isNew, String city) {}

  interface Plain {
    @PythonName("TEXTS")
    List<String> texts();

    String graphFile();

    String tokenizerFile();

    String treesFile();

    double embedAll(List<String> texts, boolean isThreaded);

    List<Row> rows();

    double predict();
  }

  interface Embedder {
    float[] embed(String text) throws Exception;
  }

  interface Scorer {
    double[] score(List<Row> rows);
  }

  private TaskBench() {}

  /** Short alternating turns. Each contender gives a checksum, and all must agree. */
  private static void compare(String id, int items, Map<String, Callable<Double>> contenders)
      throws Exception {
    List<String> names = new ArrayList<>(contenders.keySet());
    double expected = contenders.get(names.get(0)).call();
    for (int round = quick ? 0 : -15; round < (quick ? 1 : 40); round++) {
      Collections.reverse(names);
      for (String name : names) {
        long start = System.nanoTime();
        double sum = contenders.get(name).call();
        long nanos = System.nanoTime() - start;
        if (!(Math.abs(sum - expected) < 1e-4)) {
          throw new AssertionError(name + " gave " + sum + ", and another " + expected);
        } else if (round >= 0) {
          System.out.println(id + "\t" + name + "\t" + nanos / 1e6 / items);
        }
      }
    }
  }

  private static double embedAll(Embedder embedder, List<String> texts, boolean isThreaded)
      throws Exception {
    List<Callable<Float>> work =
        texts.stream().<Callable<Float>>map(text -> () -> embedder.embed(text)[0]).toList();
    double sum = 0;
    for (Callable<Float> each : isThreaded ? List.<Callable<Float>>of() : work) {
      sum += each.call();
    }
    for (Future<Float> each : isThreaded ? THREADS.invokeAll(work) : List.<Future<Float>>of()) {
      sum += each.get();
    }
    return sum;
  }

  private static ZooModel<String, float[]> loadInDjl(Plain plain) throws Exception {
    HuggingFaceTokenizer tokenizer =
        HuggingFaceTokenizer.builder()
            .optTokenizerPath(Path.of(plain.tokenizerFile()))
            .optPadding(false)
            .optMaxLength(256)
            .build();
    return Criteria.builder()
        .setTypes(String.class, float[].class)
        .optModelPath(Path.of(plain.graphFile()))
        .optEngine("OnnxRuntime")
        .optOption("intraOpNumThreads", "1")
        .optTranslator(
            TextEmbeddingTranslator.builder(tokenizer).optIncludeTokenTypes(true).build())
        .build()
        .loadModel();
  }

  private static void texts(Python py, Plain plain) throws Exception {
    ModelSource source = ModelSource.of("Xenova/all-MiniLM-L6-v2").option("task", "embed");
    try (Model model = Model.load(py, source.option("threads", 1));
        ZooModel<String, float[]> zoo = loadInDjl(plain)) {
      Embedder ours = model.as(Embedder.class);
      ThreadLocal<Predictor<String, float[]>> own = ThreadLocal.withInitial(zoo::newPredictor);
      Embedder djl = text -> own.get().predict(text);
      for (boolean isThreaded : List.of(false, true)) {
        List<String> texts =
            Collections.nCopies(isThreaded ? 4 : 1, plain.texts()).stream()
                .flatMap(List::stream)
                .toList();
        compare(
            isThreaded ? "embed-16" : "embed",
            texts.size(),
            Map.of(
                "packcall", () -> embedAll(ours, texts, isThreaded),
                "DJL", () -> embedAll(djl, texts, isThreaded),
                "plain Python", () -> plain.embedAll(texts, isThreaded)));
      }
    }
  }

  private static void rows(Python py, Plain plain) throws Exception {
    List<Row> rows = plain.rows();
    ModelSource source = ModelSource.of(Path.of(plain.treesFile())).option("threads", 1);
    try (Model model = Model.load(py, source)) {
      Scorer scorer = model.as(Scorer.class);
      Callable<Double> ours = () -> Arrays.stream(scorer.score(rows)).sum();
      compare("lightgbm", 1, Map.of("packcall", ours, "predict on a DataFrame", plain::predict));
    }
  }

  /** Runs every row. */
  public static void main(String[] args) throws Exception {
    quick = args[1].equals("quick");
    try (Python py = Python.builder().path(Path.of(args[0])).start()) {
      Plain plain = py.bind("plain", Plain.class);
      texts(py, plain);
      rows(py, plain);
    } finally {
      THREADS.shutdown();
    }
  }
}
