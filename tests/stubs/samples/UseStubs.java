import com.acme.Awkward;
import com.acme.Shop;
import com.acme.Shop.Customer;
import com.acme.Shop.Discount;
import com.acme.Shop.Item;
import com.acme.Shop.Order;
import com.acme.Shop.Size;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.packcall.NDArray;
import org.packcall.Python;

/** Calls every generated method with no cast, and prints each result that is wrong. */
public final class UseStubs {
  private UseStubs() {}

  private static void check(Object expected, Supplier<Object> call) {
    Object actual;
    try {
      actual = call.get();
    } catch (RuntimeException failure) {
      actual = failure;
    }
    if (!Objects.equals(expected, actual)) {
      System.out.println("expected " + expected + " but got " + actual);
    }
  }

  /** Takes the folder of the modules, and a number of workers. */
  public static void main(String[] args) {
    var builder = Python.builder().path(Path.of(args[0]));
    int workers = Integer.parseInt(args[1]);
    try (Python python = (workers == 0 ? builder : builder.workers(workers)).start()) {
      use(Shop.bind(python));
      use(Awkward.bind(python));
    }
    System.out.println("done");
  }

  private static void use(Shop shop) {
    Item tea = new Item("tea", 2, Size.SMALL, Optional.empty());
    Item pot = new Item("pot", 6, Size.LARGE, Optional.of("blue"));
    Order order = new Order(List.of(tea, pot), LocalDate.of(2030, 1, 2), List.of());
    check("EUR", shop::currency);
    check(8.0, () -> shop.totalPrice(order));
    check(10.0, () -> shop.totalPrice(order, 0.25));
    check(5.0, () -> shop.totalPrice(order, 0.25, new Discount(50)));
    check(Optional.of(tea), () -> shop.cheapest(order.items()));
    check(Optional.empty(), () -> shop.cheapest(List.of()));
    check(
        Map.of(Size.SMALL, List.of("tea"), Size.LARGE, List.of("pot")),
        () -> shop.bySize(tea, pot));
    check(
        new Customer("ACME", BigDecimal.TEN),
        () -> shop.withCredit(new Customer("ACME", BigDecimal.ZERO), BigDecimal.TEN));
    check(2L, () -> shop.summarize(order).itemCount());
    check(List.of(0.0, 3.0), () -> shop.widen(List.of(1.0, 2.0)));
    check(List.of(4.0, 12.0), () -> shop.reprice(order.items(), item -> 2 * item.unitPrice()));
    check(1.5, () -> shop.taxer(0.5).apply(3.0));
    try (Shop.Basket basket = shop.newBasket("ACME")) {
      check(1L, () -> basket.add(tea));
      check("ACME", basket::ownerName);
      check("ACME", () -> shop.ownerOf(basket));
    }
    check(6f, () -> shop.scale(NDArray.of(new float[] {3}), 2).asFloatArray()[0]);
    check(List.of(1L, 2L), () -> shop.countTo(2).toList());
    check(3L, () -> shop.stock("tea").join());
    check(List.of("open"), () -> shop.updates().toList());
    check(2L, () -> shop.rounded(1.5, "up"));
  }

  @SuppressWarnings("unchecked") // Java warns of any variable arguments of a generic type
  private static void use(Awkward awkward) {
    var list = new Awkward.List(List.of(new Awkward.String(1, "two", 3, 4)));
    check(7L, awkward::default_);
    check(3L, () -> awkward.new_(5, 2));
    check(4L, () -> awkward.new_(5, 2, 1));
    check("waited", awkward::wait_);
    check("not Object's", awkward::toString_);
    check("snake", awkward::getX);
    check("camel", awkward::getX_);
    check("digit", awkward::sha256);
    check(9L, () -> awkward.größe(9));
    check("dot", awkward::aB);
    check(new Awkward.Long(2), () -> awkward.bind(new Awkward.Long(1)));
    check(list, () -> awkward.echo(list, new Awkward.Awkward_(Awkward.Kind.INT)));
    check(Awkward.Kind.NEW, awkward::kind);
    check(0L, () -> awkward.total());
    check(6L, () -> awkward.total(1, 2, 3));
    check(60L, () -> awkward.totalWith(1, 10, 2, 3));
    check(List.of("a", "b"), () -> awkward.flatten(List.of("a"), List.of("b")));
    check(List.of(1L), () -> awkward.untyped(List.of(1)));
  }
}
