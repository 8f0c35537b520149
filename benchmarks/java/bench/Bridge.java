package bench;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * One thread's way into Python. A form names one of the ways in which a bridge can do some work.
 * The defaults are the glue that a peer's user writes; adapters.py is its Python half.
 */
interface Bridge extends AutoCloseable {
  /** A Python function that was looked up ahead of the timing. */
  interface Call {
    Object call(Object... arguments);
  }

  /** A round trip to time, and one that also reads the result, for the check. */
  record TensorTrip(Supplier<?> timed, Supplier<FloatBuffer> read) {}

  /** Opens the bridge that the system property bench.bridge names, for the calling thread. */
  static Bridge open() throws ReflectiveOperationException {
    Class<?> type = Class.forName(System.getProperty("bench.bridge"));
    return (Bridge) type.getDeclaredConstructor().newInstance();
  }

  /** Views bytes in the machine's order as floats. */
  static FloatBuffer floats(ByteBuffer bytes) {
    return bytes.duplicate().order(ByteOrder.nativeOrder()).asFloatBuffer();
  }

  /** Copies a buffer to the heap. */
  static byte[] bytes(ByteBuffer data) {
    byte[] bytes = new byte[data.capacity()];
    data.get(0, bytes);
    return bytes;
  }

  LongBinaryOperator add(String form);

  /** Finds a function; bridges that convert faster when told the result's type use it. */
  Call function(String module, String name, Class<?> result);

  default UnaryOperator<String> string(String form) {
    Call same = function("adapters", "same_string", String.class);
    return text -> (String) same.call(text);
  }

  default UnaryOperator<Order> order(String form) {
    if (form.equals("JSON")) {
      Call same = function("json_adapters", "order_json", String.class);
      return order -> Json.order((String) same.call(Json.text(order)));
    }
    if (form.equals("five values")) {
      Call same = function("adapters", "order_values", Object[].class);
      return o -> {
        Object[] v = (Object[]) same.call(o.id(), o.item(), o.price(), o.quantity(), o.paid());
        return new Order(
            ((Number) v[0]).longValue(),
            (String) v[1],
            ((Number) v[2]).doubleValue(),
            ((Number) v[3]).longValue(),
            (Boolean) v[4]);
      };
    }
    Call same = function("adapters", "order_object", Order.class);
    return order -> (Order) same.call(order);
  }

  default Supplier<List<?>> orders(String form, List<Order> orders) {
    if (form.equals("JSON")) {
      Call same = function("json_adapters", "orders_json", String.class);
      return () -> Json.orders((String) same.call(Json.text(orders)));
    }
    Call same = function("adapters", "orders_object", Order[].class);
    return () -> {
      Object result = same.call((Object) orders.toArray(new Order[0]));
      return result instanceof Object[] array ? Arrays.asList(array) : (List<?>) result;
    };
  }

  /** The data is put in the bridge's preferred container here, ahead of the timing. */
  default TensorTrip tensor(String form, ByteBuffer data) {
    Call same = function("adapters", "tensor_bytes", byte[].class);
    byte[] bytes = bytes(data);
    Supplier<byte[]> trip = () -> (byte[]) same.call((Object) bytes);
    return new TensorTrip(trip, () -> floats(ByteBuffer.wrap(trip.get())));
  }

  /** Gives nanoseconds for each call from a Python loop to {@link Adder#add}. */
  default double timeUpcalls(double seconds) {
    return (Double) function("adapters", "time_upcalls", Double.class).call(seconds);
  }

  /** Throws unless the value reaches Python as the named type. */
  default void requireArrivesAs(String type, Object value) {
    Work.requireEqual(type, function("adapters", "type_name", String.class).call(value));
  }

  @Override
  default void close() {}

  static Call ofOneArgument(UnaryOperator<Object> function) {
    return arguments -> function.apply(arguments[0]);
  }
}
