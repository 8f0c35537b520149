import java.io.File;
import java.io.IOException;
import java.time.DayOfWeek;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import org.packcall.Function;

/** A class as an application would have it. */
public class Shop {
  public interface Listener {
    void onSale(String item, Shelf from);

    default String name() {
      return "unnamed";
    }
  }

  public interface Derivative {
    void at(double[] state, double[][] into);
  }

  public record Receipt(List<String> items, double total) {}

  public static final class Shelf {
    public String label = "top";

    public List<String> items() {
      return List.of("tea");
    }
  }

  public abstract static class Discount {
    public final double initial;

    @SuppressWarnings("this-escape") // the override is to be called from here
    protected Discount(int percent, double first) {
      initial = percent + rate(first);
    }

    protected abstract double rate(double price);

    public abstract Discount rewrite();

    public double apply(double price) {
      return price - rate(price);
    }

    public double apply(double price, int times) {
      return times * apply(price);
    }

    @Override
    public abstract boolean equals(Object other);

    @Override
    public abstract int hashCode();
  }

  public static final String CURRENCY = "EUR";
  public static final AtomicInteger NAPPING = new AtomicInteger();
  public static int opened;

  public String owner = "nobody";
  private final ToDoubleFunction<String> priceOf;
  private final List<Listener> listeners = new ArrayList<>();

  public Shop(ToDoubleFunction<String> priceOf) {
    this.priceOf = priceOf;
  }

  public Receipt total(List<String> items) {
    items.forEach(item -> listeners.forEach(each -> each.onSale(item, new Shelf())));
    return new Receipt(items, items.stream().mapToDouble(priceOf).sum());
  }

  public void add(Listener listener) {
    listeners.add(listener);
  }

  public boolean remove(Listener listener) {
    return listeners.remove(listener);
  }

  public Map<String, List<Shelf>> shelves() {
    return Map.of("front", List.of(new Shelf()));
  }

  public Object reflective() {
    return Shop.class;
  }

  public static String day(Object day) {
    return day instanceof DayOfWeek known ? "day " + known.getValue() : "text";
  }

  public static double[][] integrate(Derivative derivative) {
    double[][] into = new double[1][2];
    derivative.at(new double[] {1, 2}, into);
    return into;
  }

  public static String file(File file) {
    return file.getName();
  }

  public static String setting(Properties settings) {
    return settings.getProperty("a");
  }

  public static int size(Collection<?> items) {
    return items.size();
  }

  public static int keys(Map<?, ?> map) {
    return map.size();
  }

  public static int letters(char[] letters) {
    return letters.length;
  }

  public static double first(double[] numbers) {
    return numbers[0];
  }

  public static double half(double number) {
    return number / 2;
  }

  public static double line(double x, double slope, double offset) {
    return slope * x + offset;
  }

  public static double[] lines(double[] x, double slope, double offset) {
    return java.util.Arrays.stream(x).map(each -> line(each, slope, offset)).toArray();
  }

  public static String shown(Object value) {
    return String.valueOf(value);
  }

  public static Object get(Supplier<?> supplier) {
    return supplier.get();
  }

  public static Object callPacked(Function function) {
    try (var result = function.call(List.of(1, 2))) {
      return result.toString();
    }
  }

  public static Object onAnotherThread(Callable<?> work) throws Exception {
    var task = new java.util.concurrent.FutureTask<>(work);
    new Thread(task).start();
    return task.get();
  }

  public static CompletableFuture<Shelf> later() {
    return CompletableFuture.supplyAsync(Shelf::new);
  }

  public static void fail() throws IOException {
    throw new IOException("no stock");
  }

  public static void nap() throws InterruptedException {
    NAPPING.incrementAndGet();
    try {
      Thread.sleep(600_000);
    } finally {
      NAPPING.decrementAndGet();
    }
  }

  public static boolean meet(CountDownLatch all) throws InterruptedException {
    all.countDown();
    return all.await(60, java.util.concurrent.TimeUnit.SECONDS);
  }

  public static void spin() {
    while (true) {
      Thread.onSpinWait();
    }
  }

  public static void fillHeap() {
    List<long[]> kept = new ArrayList<>();
    while (true) {
      kept.add(new long[1 << 16]);
    }
  }

  public static void install(String who) {
    Function.register("shop.who", args -> who);
  }

  public static Object ask(String name) {
    try (var result = Function.require(name).call()) {
      return result.toString();
    }
  }

  public static void askWithin(String name, int millis) {
    Function.require(name).withTimeout(java.time.Duration.ofMillis(millis)).call().release();
  }
}
