package bench;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMType;
import org.packcall.TVMValue;

/** packcall through its public API, in-process or with the workers that bench.workers asks for. */
final class PackcallBridge implements Bridge {
  private static final Python PYTHON = start();

  /** work.same_string. */
  public interface SameString {
    String apply(String text);
  }

  /** work.same_order. */
  public interface SameOrder {
    Order apply(Order order);
  }

  /** work.same_orders. */
  public interface SameOrders {
    List<Order> apply(List<Order> orders);
  }

  private static Python start() {
    var builder =
        Python.builder()
            .executable(Path.of(System.getProperty("bench.python")))
            .path(Path.of(System.getProperty("bench.modules")));
    int workers = Integer.getInteger("bench.workers", 0);
    return (workers > 0 ? builder.workers(workers) : builder).start();
  }

  @Override
  public LongBinaryOperator add(String form) {
    // The module work imports numpy; the standard library's add spares that.
    Function add = PYTHON.function(form.equals("operator.add") ? "operator" : "work", "add");
    return switch (form) {
      case "bound interface" -> add.as(LongBinaryOperator.class);
      case "pushArg" -> (a, b) -> add.pushArg(a).pushArg(b).invoke().asLong();
      case "with a deadline" -> {
        Function timed = add.withTimeout(Duration.ofSeconds(10));
        yield (a, b) -> timed.call(a, b).asLong();
      }
      case "a generator's item" -> {
        Iterator<TVMValue> sums = PYTHON.function("work", "sums").stream(1000, 2000).iterator();
        yield (a, b) -> sums.next().asLong();
      }
      default -> (a, b) -> add.call(a, b).asLong();
    };
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    Function function = PYTHON.function("work", name); // it needs no adapters
    return arguments -> {
      try (TVMValue value = function.call(arguments)) {
        return result == List.class ? value.asList() : value.as(result);
      }
    };
  }

  @Override
  public UnaryOperator<String> string(String form) {
    Function same = PYTHON.function("work", "same_string");
    if (form.equals("bound interface")) {
      return same.as(SameString.class)::apply;
    }
    return text -> same.call(text).asString();
  }

  @Override
  public UnaryOperator<Order> order(String form) {
    return PYTHON.function("work", "same_order").as(SameOrder.class)::apply;
  }

  @Override
  public Supplier<List<?>> orders(String form, List<Order> orders) {
    Work.requireEqual("Order", function("work", "order_type_name", String.class).call(orders));
    SameOrders same = PYTHON.function("work", "same_orders").as(SameOrders.class);
    return () -> same.apply(orders);
  }

  @Override
  public TensorTrip tensor(String form, ByteBuffer data) {
    NDArray tensor = float32(form, data);
    requireArrivesAs("ndarray", tensor);
    Function same = PYTHON.function("work", "same_tensor");
    return new TensorTrip(
        () -> {
          try (TVMValue result = same.call(tensor)) {
            return result.asNDArray();
          }
        },
        () -> {
          try (TVMValue result = same.call(tensor)) {
            return FloatBuffer.wrap(result.asNDArray().asFloatArray());
          }
        });
  }

  private static NDArray float32(String form, ByteBuffer data) {
    long[] shape = {data.capacity() / Float.BYTES};
    if (!form.equals("py.empty")) {
      return NDArray.wrap(data, new TVMType("float32"), shape);
    }
    NDArray shared = PYTHON.empty(shape, new TVMType("float32"));
    shared.buffer().put(data.duplicate());
    return shared;
  }

  @Override
  public double timeUpcalls(double seconds) {
    try (Function add = Function.convertFunc(a -> Adder.add(a[0].asLong(), a[1].asLong()))) {
      return PYTHON.function("work", "time_upcalls").call(add, seconds).asDouble();
    }
  }
}
