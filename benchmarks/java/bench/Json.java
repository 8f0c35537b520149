package bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** Records as JSON, through Jackson with its readers made once. */
final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();
  private static final ObjectReader ORDER = MAPPER.readerFor(Order.class);
  private static final ObjectReader ORDERS = MAPPER.readerForListOf(Order.class);

  private interface Step<T> {
    T run() throws IOException;
  }

  private Json() {}

  static String text(Object value) {
    return unchecked(() -> MAPPER.writeValueAsString(value));
  }

  static byte[] bytes(Object value) {
    return unchecked(() -> MAPPER.writeValueAsBytes(value));
  }

  static Order order(String document) {
    return unchecked(() -> ORDER.readValue(document));
  }

  static Order order(byte[] document) {
    return unchecked(() -> ORDER.readValue(document));
  }

  static List<Order> orders(String document) {
    return unchecked(() -> ORDERS.readValue(document));
  }

  static List<Order> orders(byte[] document) {
    return unchecked(() -> ORDERS.readValue(document));
  }

  private static <T> T unchecked(Step<T> step) {
    try {
      return step.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
