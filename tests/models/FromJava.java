import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.packcall.Batching;
import org.packcall.Keyword;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.Table;

/** Prints what models give for texts and for rows: FromJava WORKERS MODEL... */
public final class FromJava {
  private FromJava() {}

  enum City {
    oslo,
    rome
  }

  record Order(String note, City city, BigDecimal unitPrice, Integer count, LocalDate day) {}

  interface Scorer {
    double[] score(List<Order> orders);
  }

  interface Embedder extends AutoCloseable {
    float[][] embed(List<String> texts);

    float[] embed(String text);

    @Override
    void close();
  }

  interface Writer {
    Stream<String> write(String prompt, @Keyword("max_new_tokens") int limit);
  }

  record Entity(String entityGroup, String word, double score) {}

  interface Tagger {
    List<Entity> tag(String text);
  }

  /** The same two as in test_rows.py. */
  private static final List<Order> ORDERS =
      List.of(
          new Order("a", City.rome, new BigDecimal("0.7"), 7, LocalDate.of(2024, 6, 1)),
          new Order("b", null, new BigDecimal("0.1"), null, LocalDate.of(2024, 1, 9)));

  public static void main(String[] args) {
    int workers = Integer.parseInt(args[0]);
    try (Python py = (workers == 0 ? Python.builder() : Python.builder().workers(1)).start()) {
      Stream.of(args).skip(1).forEach(path -> rows(py, Path.of(path)));
      if (args.length == 1) {
        texts(py);
      }
    }
  }

  private static void rows(Python py, Path path) {
    ModelSource source = ModelSource.of(path);
    boolean runsCode = !path.toString().matches(".*(txt|ubj)");
    source = runsCode ? source.option("allow_pickle", true) : source;
    try (Model model = Model.load(py, source, Batching.defaults());
        Table table = Table.of(ORDERS, Order.class)) {
      model.warmUp(Map.of("X", ORDERS));
      Scorer scorer = model.as(Scorer.class);
      System.out.println(Arrays.toString(scorer.score(ORDERS)));
      System.out.println(Arrays.toString(model.asFunction().call(ORDERS).as(double[].class)));
      System.out.println(Arrays.toString(model.asFunction().call(table).as(double[].class)));
      System.out.println(Arrays.toString(scorer.score(List.of())));
    }
  }

  private static void texts(Python py) {
    Model model = Model.load(py, ModelSource.of("Xenova/all-MiniLM-L6-v2").option("task", "embed"));
    try (Embedder embedder = model.as(Embedder.class)) {
      System.out.println(embedder.embed(List.of("tea", ""))[1].length);
      System.out.println(Arrays.equals(embedder.embed("é"), embedder.embed(List.of("é"))[0]));
    }
    try {
      model.signature();
    } catch (IllegalStateException closed) {
      System.out.println("closed");
    }
    ModelSource gpt = ModelSource.of("distilbert/distilgpt2");
    try (NDArray ids = NDArray.of(new long[] {1, 2}, 1, 2)) {
      System.out.println(Model.load(py, gpt).run(Map.of("input_ids", ids)).keySet());
    }
    Model writer = Model.load(py, gpt.option("task", "text-generation").option("do_sample", false));
    try (Stream<String> pieces = writer.as(Writer.class).write("One, two, three,", 500)) {
      System.out.println(pieces.limit(3).toList());
    }
    ModelSource ner = ModelSource.of("dslim/bert-base-NER").option("task", "ner");
    Tagger tagger = Model.load(py, ner.option("aggregation_strategy", "simple")).as(Tagger.class);
    System.out.println(tagger.tag("I saw Berlin").get(0).entityGroup());
  }
}
