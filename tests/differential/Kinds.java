import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Collection;
import java.util.Currency;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.LongSupplier;
import org.packcall.Device;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.ObjectRef;
import org.packcall.Table;

/** The Java types that values are asked back as. subject.py has a hint for each method. */
public interface Kinds {
  sealed interface Op permits Credit, Debit {}

  record Credit(long cents) implements Op {}

  record Debit(long cents) implements Op {}

  record Ledger(String ownerName, Map<String, List<Op>> days, Optional<Op> last) {}

  record Sale(
      Long saleId,
      boolean paid,
      Double share,
      String note,
      Colour colour,
      Instant at,
      List<Long> parts,
      Credit credit) {}

  enum Colour {
    RED,
    GREEN
  }

  boolean flag(Object value);

  int small(Object value);

  long whole(Object value);

  BigInteger big(Object value);

  float single(Object value);

  double real(Object value);

  String text(Object value);

  char letter(Object value);

  byte[] bytes(Object value);

  float[] floats(Object value);

  List<Double> vector(Object value);

  String[] words(Object value);

  List<List<Long>> rows(Object value);

  Set<String> names(Object value);

  Map<String, Integer> counts(Object value);

  Op op(Object value);

  List<Op> ops(Object value);

  Ledger ledger(Object value);

  Colour colour(Object value);

  Optional<String> maybe(Object value);

  BigDecimal decimal(Object value);

  UUID uuid(Object value);

  Path path(Object value);

  Instant instant(Object value);

  OffsetDateTime offset(Object value);

  ZonedDateTime zoned(Object value);

  LocalDateTime local(Object value);

  LocalDate date(Object value);

  LocalTime time(Object value);

  OffsetTime clock(Object value);

  Duration duration(Object value);

  Device device(Object value);

  LongSupplier supplier(Object value);

  List<Currency> currencies(Object value);

  URI uri(Object value);

  Set<URI> uris(Object value);

  List<Sale> arrow(Object value);

  List<Sale> pandas(Object value);

  List<Sale> polars(Object value);

  Object anything(Object value);

  /** The value that programs.py describes as a tag and its parts. */
  static Object build(Object description) {
    if (!(description instanceof List<?> all)) {
      return description;
    }
    List<Object> parts = all.stream().skip(1).map(Kinds::build).toList();
    Object first = parts.isEmpty() ? null : parts.get(0);
    String text = String.valueOf(first);
    return switch ((String) all.get(0)) {
      case "int" -> Integer.valueOf(text);
      case "big" -> new BigInteger(text);
      case "float" -> (float) (double) (Double) first;
      case "char" -> text.charAt(0);
      case "bytes" -> java.util.HexFormat.of().parseHex(text);
      case "floats" -> floatsOf(parts);
      case "words" -> parts.toArray(String[]::new);
      case "list" -> parts;
      case "set" -> new LinkedHashSet<>(parts);
      case "map" -> mapOf(parts);
      case "credit" -> new Credit((Long) first);
      case "debit" -> new Debit((Long) first);
      case "ledger" -> new Ledger(text, cast(parts.get(1)), cast(parts.get(2)));
      case "sale" ->
          new Sale(
              cast(first),
              cast(parts.get(1)),
              cast(parts.get(2)),
              cast(parts.get(3)),
              cast(parts.get(4)),
              cast(parts.get(5)),
              cast(parts.get(6)),
              cast(parts.get(7)));
      case "table" -> Table.of(Kinds.<List<Sale>>cast(parts), Sale.class);
      case "colour" -> Colour.valueOf(text);
      case "optional" -> Optional.ofNullable(first);
      case "decimal" -> new BigDecimal(text);
      case "uuid" -> UUID.fromString(text);
      case "path" -> Path.of(text);
      case "instant" -> Instant.parse(text);
      case "offset" -> OffsetDateTime.parse(text);
      case "zoned" -> Instant.parse(text).atZone(ZoneId.of((String) parts.get(1)));
      case "local" -> LocalDateTime.parse(text);
      case "date" -> LocalDate.parse(text);
      case "time" -> LocalTime.parse(text);
      case "clock" -> OffsetTime.parse(text);
      case "duration" -> Duration.ofNanos(1000 * (Long) first);
      case "device" -> Device.cpu((int) (long) (Long) first);
      case "supplier" -> (LongSupplier) () -> (Long) first;
      case "currency" -> Currency.getInstance(text);
      case "uri" -> URI.create(text);
      default -> throw new AssertionError("unknown tag in " + all);
    };
  }

  @SuppressWarnings("unchecked")
  private static <T> T cast(Object value) {
    return (T) value;
  }

  private static float[] floatsOf(List<Object> parts) {
    float[] numbers = new float[parts.size()];
    for (int i = 0; i < numbers.length; i++) {
      numbers[i] = ((Double) parts.get(i)).floatValue();
    }
    return numbers;
  }

  private static Map<Object, Object> mapOf(List<Object> parts) {
    Map<Object, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < parts.size(); i += 2) {
      map.put(parts.get(i), parts.get(i + 1));
    }
    return map;
  }

  /** Text that is equal only for the same type and value. */
  static String show(Object value) {
    if (value instanceof Table table) {
      return show(table.toList(Sale.class));
    } else if (value instanceof Collection<?> items) {
      var shown = items.stream().map(Kinds::show);
      return value instanceof Set ? "set" + shown.sorted().toList() : "list" + shown.toList();
    } else if (value instanceof Map<?, ?> map) {
      return "map" + show(map.keySet().stream().toList()) + show(map.values().stream().toList());
    } else if (value instanceof NDArray tensor) {
      return tensor.dtype() + Arrays.toString(tensor.asDoubleArray());
    } else if (value instanceof ZonedDateTime time) {
      return "zoned " + time.toInstant(); // the zone itself may be one that Python lacks
    } else if (value instanceof LongSupplier supplier) {
      return "supplier of " + supplier.getAsLong();
    } else if (value instanceof Function || value instanceof ObjectRef) {
      return value.getClass().getSimpleName();
    }
    String type = value == null ? "" : value.getClass().getSimpleName();
    return type + Arrays.deepToString(new Object[] {value});
  }
}
