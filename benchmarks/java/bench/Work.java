package bench;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** A piece of work on one bridge, and the check of its result. Every bridge gets the same input. */
record Work(Supplier<?> timed, Runnable check) {
  private static final String MESSAGE = "the price is negative";
  private static final Map<Integer, ByteBuffer> TENSORS = new ConcurrentHashMap<>();

  static Work of(Bridge bridge, String name, String form, int size) {
    return switch (name) {
      case "string" -> string(bridge, form, size);
      case "strings" -> strings(bridge, size);
      case "record" -> order(bridge, form);
      case "records" -> orders(bridge, form, size);
      case "tensor" -> tensor(bridge, form, size);
      case "exception" -> exception(bridge);
      case "loop" -> loop(bridge, size);
      default -> throw new IllegalArgumentException("there is no work named " + name);
    };
  }

  static void requireEqual(Object expected, Object actual) {
    if (!expected.equals(actual)) {
      throw new AssertionError(
          String.format("wrong result: expected %.200s, got %.200s", expected, actual));
    }
  }

  private static Work returning(Object expected, Supplier<?> timed) {
    return new Work(timed, () -> requireEqual(expected, timed.get()));
  }

  /** A result that is the input itself was never converted. */
  private static Work copying(Object input, Supplier<?> timed) {
    return new Work(
        timed,
        () -> {
          Object result = timed.get();
          requireEqual(input, result);
          if (first(result) == first(input)) {
            throw new AssertionError("the value came back without having been converted");
          }
        });
  }

  private static Object first(Object value) {
    return value instanceof List<?> list ? list.get(0) : value;
  }

  private static Work string(Bridge bridge, String form, int length) {
    String text = "The quick brown fox. ".repeat(length).substring(0, length);
    bridge.requireArrivesAs("str", text);
    UnaryOperator<String> same = bridge.string(form);
    return returning(text, () -> same.apply(text));
  }

  private static Work strings(Bridge bridge, int count) {
    // All of one length, so that a longer list is only more of the same.
    List<String> texts = IntStream.range(0, count).mapToObj(i -> "w" + (10_000_000 + i)).toList();
    Bridge.Call same = bridge.function("work", "same_strings", List.class);
    return copying(texts, () -> same.call(texts));
  }

  private static Order sampleOrder(int index) {
    return new Order(1_000_000L + index, "item-" + index, 19.25 + index, 3 + index, index % 2 == 0);
  }

  private static Work order(Bridge bridge, String form) {
    Order order = sampleOrder(0);
    UnaryOperator<Order> same = bridge.order(form);
    return copying(order, () -> same.apply(order));
  }

  private static Work orders(Bridge bridge, String form, int count) {
    List<Order> orders = IntStream.range(0, count).mapToObj(Work::sampleOrder).toList();
    return copying(orders, bridge.orders(form, orders));
  }

  private static Work tensor(Bridge bridge, String form, int count) {
    Bridge.TensorTrip trip = bridge.tensor(form, TENSORS.computeIfAbsent(count, Work::ramp));
    return new Work(
        trip.timed(),
        () -> {
          FloatBuffer result = trip.read().get();
          requireEqual(count, result.remaining());
          for (int i = 0; i < count; i++) {
            if (result.get(i) != (float) i) {
              requireEqual((float) i, result.get(i));
            }
          }
        });
  }

  private static ByteBuffer ramp(int count) {
    ByteBuffer data = ByteBuffer.allocateDirect(count * Float.BYTES).order(ByteOrder.nativeOrder());
    for (int i = 0; i < count; i++) {
      data.putFloat(i * Float.BYTES, i);
    }
    return data;
  }

  /** Reads the message too, so that a bridge gains nothing by putting that off. */
  private static Work exception(Bridge bridge) {
    Bridge.Call fail = bridge.function("adapters", "fail", Object.class);
    Supplier<String> caught =
        () -> {
          try {
            fail.call(MESSAGE);
            return "no exception";
          } catch (Exception e) { // some peers throw checked exceptions that they do not declare
            return e.getMessage();
          }
        };
    return new Work(
        caught,
        () -> {
          String message = caught.get();
          if (message == null || !message.contains(MESSAGE)) {
            requireEqual(MESSAGE, message);
          }
        });
  }

  private static Work loop(Bridge bridge, int limit) {
    Bridge.Call sumBelow = bridge.function("work", "sum_below", Long.class);
    return returning((long) limit * (limit - 1) / 2, () -> sumBelow.call(limit));
  }
}
