import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.packcall.Batching;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.Registry;

/** Serves an NNEF graph whose last operator is a pricing rule that lives in Java. */
public class PricingService {
  record Product(String name, float cost, float demand) {}

  static final List<Product> PRODUCTS =
      List.of(
          new Product("kettle", 12.5f, 0.8f),
          new Product("lamp", 30f, 0.2f),
          new Product("mug", 1.75f, 0.5f));

  /** The business rule: the lowest price that ends in the given cents and is not too low. */
  static BigDecimal shelfPrice(BigDecimal estimate, long cents) {
    BigDecimal ending = BigDecimal.valueOf(cents, 2);
    return estimate.subtract(ending).setScale(0, RoundingMode.CEILING).add(ending);
  }

  static NDArray shelfPrices(NDArray estimates, long cents) {
    float[] values = estimates.asFloatArray();
    for (int i = 0; i < values.length; i++) {
      values[i] = shelfPrice(new BigDecimal(Float.toString(values[i])), cents).floatValue();
    }
    return NDArray.of(values, estimates.shape());
  }

  static String quote(Model model, Product product) {
    NDArray row = NDArray.of(new float[] {product.cost(), product.demand()}, 1, 2);
    float price = model.run(Map.of("products", row)).get("price").asFloatArray()[0];
    return String.format(Locale.ROOT, "%s: %.2f", product.name(), price);
  }

  /** Takes the model's folder, and optionally a number of worker processes. */
  public static void main(String[] args) {
    ModelSource graph = ModelSource.of(Path.of(args.length > 0 ? args[0] : "pricing"));
    int workers = args.length > 1 ? Integer.parseInt(args[1]) : 0;
    try (Python py = workers == 0 ? Python.start() : Python.builder().workers(workers).start();
        Registry shop = new Registry(py, "shop")) {
      shop.registerPrimitive(
          "shelf_price",
          "x: tensor<scalar>, cents: integer = 0",
          a -> shelfPrices(a[0].asNDArray(), a[1].asLong()));
      try (Model model = Model.load(py, graph, Batching.defaults())) {
        PRODUCTS.parallelStream()
            .map(product -> quote(model, product))
            .forEachOrdered(System.out::println);
      }
    }
  }
}
