package org.packcall.internal.table;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.Everyday;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.Property;
import org.packcall.internal.convert.Shape;
import org.packcall.internal.tensor.Elements;
import org.packcall.internal.wire.Mismatch;

/**
 * Reads a column's cells as plain values, for a {@link Coercion} to the wanted type. That type
 * matters where pandas has changed a column: whole numbers to floats, and dates to midnights.
 */
final class Cells {
  private static final Set<Class<?>> INTEGERS =
      Set.of(
          Long.class,
          Integer.class,
          Short.class,
          Byte.class,
          BigInteger.class,
          OptionalInt.class,
          OptionalLong.class);
  private static final Map<String, Class<?>> ARRAYS =
      Map.of(
          "float",
          float[].class,
          "double",
          double[].class,
          "int32",
          int[].class,
          "int64",
          long[].class);
  private static final Map<String, Long> PER_SECOND =
      Map.of("s", 1L, "ms", 1000L, "us", 1_000_000L, "ns", 1_000_000_000L);

  /** Reads the cells from one row up to another. */
  interface Span {
    Object read(int from, int to);
  }

  private Cells() {}

  static IntFunction<Object> of(Column column, JavaType wanted) {
    if (column.nullCount() == column.length()) {
      return row -> null;
    }
    IntFunction<Object> present =
        present(column, wanted.raw() == Optional.class ? wanted.argument(0) : wanted);
    if (column.nullCount() == 0) {
      return present;
    }
    ByteBuffer validity = column.buffer(0);
    return row -> bit(validity, row) ? present.apply(row) : null;
  }

  private static boolean bit(ByteBuffer bits, int index) {
    return (bits.get(index >> 3) >> (index & 7) & 1) != 0;
  }

  private static IntFunction<Object> present(Column column, JavaType wanted) {
    ByteBuffer data = column.buffers().size() > 1 ? column.buffer(1) : null;
    boolean isWhole = INTEGERS.contains(ArgumentCoercion.boxOf(wanted.raw()));
    String[] kindAndUnit = column.type().split("[\\[\\]]");
    return switch (kindAndUnit[0]) {
      case "bool" -> row -> bit(data, row);
      case "int8" -> row -> (long) data.get(row);
      case "int16" -> row -> (long) data.getShort(2 * row);
      case "int32" -> row -> (long) data.getInt(4 * row);
      case "int64" -> row -> data.getLong(8 * row);
      case "uint8" -> row -> Byte.toUnsignedLong(data.get(row));
      case "uint16" -> row -> (long) data.getChar(2 * row);
      case "uint32" -> row -> Integer.toUnsignedLong(data.getInt(4 * row));
      case "uint64" -> row -> unsigned(data.getLong(8 * row));
      case "float" ->
          row ->
              isWhole
                  ? whole(data.getFloat(4 * row), 0x1p24)
                  : (Object) (double) data.getFloat(4 * row);
      case "double" ->
          row ->
              isWhole ? whole(data.getDouble(8 * row), 0x1p53) : (Object) data.getDouble(8 * row);
      case "string", "binary" -> blobs(data, column.buffer(2), column.type().equals("string"));
      case "decimal128", "decimal256" -> decimals(column, data, isWhole, wanted);
      case "date32" -> row -> LocalDate.ofEpochDay(data.getInt(4 * row));
      case "time64", "duration", "timestamp" -> times(column, data, kindAndUnit, wanted);
      case "dictionary" -> categories(column.children().get(0), data, wanted);
      case "list" -> lists(span(column.children().get(0), wanted), data);
      case "fixed_size_list" ->
          vectors(span(column.children().get(0), wanted), Integer.parseInt(column.detail()));
      case "map" -> maps(column.children().get(0), data);
      case "struct" -> structs(column, wanted);
      default ->
          throw new Mismatch(
              "column '"
                  + column.name()
                  + "' is of "
                  + column.type()
                  + ", which Java cannot read; cast it");
    };
  }

  private static Object unsigned(long bits) {
    return bits >= 0 ? (Object) bits : new BigInteger(Long.toUnsignedString(bits));
  }

  /** Null for NaN. From {@code exact} on, a float may have been rounded from another integer. */
  private static Object whole(double number, double exact) {
    if (Double.isNaN(number)) {
      return null;
    } else if (number != Math.rint(number) || Math.abs(number) >= exact) {
      throw new Mismatch(
          number
              + " is a float that may not be exactly an integer; ask for a double, or keep the"
              + " column as integers (in pandas, Int64)");
    }
    return (long) number;
  }

  private static IntFunction<Object> blobs(ByteBuffer ends, ByteBuffer data, boolean isText) {
    return row -> {
      int start = ends.getInt(4 * row);
      byte[] bytes = new byte[ends.getInt(4 * row + 4) - start];
      data.get(start, bytes);
      return isText ? new String(bytes, StandardCharsets.UTF_8) : bytes;
    };
  }

  private static IntFunction<Object> decimals(
      Column column, ByteBuffer data, boolean isWhole, JavaType wanted) {
    int width = column.type().equals("decimal128") ? 16 : 32;
    int scale = Integer.parseInt(column.detail().split(",")[1]);
    return row -> {
      byte[] bigEndian = new byte[width];
      for (int i = 0; i < width; i++) {
        bigEndian[width - 1 - i] = data.get(row * width + i);
      }
      BigDecimal number = new BigDecimal(new BigInteger(bigEndian), scale);
      return isWhole && number.stripTrailingZeros().scale() <= 0 ? number.toBigInteger() : number;
    };
  }

  private static IntFunction<Object> times(
      Column column, ByteBuffer data, String[] kindAndUnit, JavaType wanted) {
    long perSecond = PER_SECOND.get(kindAndUnit[1]);
    ZoneId zone = column.detail().isEmpty() ? null : zone(column);
    Everyday.Form form = Everyday.formOf(wanted.raw());
    boolean wantsDay = (form == null ? wanted.raw() : form.plain()) == LocalDate.class;
    return row -> {
      long seconds = Math.floorDiv(data.getLong(8 * row), perSecond);
      int nanos =
          (int) (Math.floorMod(data.getLong(8 * row), perSecond) * (1_000_000_000 / perSecond));
      try {
        return switch (kindAndUnit[0]) {
          case "duration" -> Duration.ofSeconds(seconds, nanos);
          case "time64" -> LocalTime.ofSecondOfDay(seconds).withNano(nanos);
          default ->
              zone != null
                  ? moment(Instant.ofEpochSecond(seconds, nanos), zone)
                  : local(LocalDateTime.ofEpochSecond(seconds, nanos, ZoneOffset.UTC), wantsDay);
        };
      } catch (DateTimeException beyond) {
        throw new Mismatch("Java cannot hold this time; check the column's unit", beyond);
      }
    };
  }

  /** One that this JDK lacks is taken for UTC, which keeps the instants. */
  private static ZoneId zone(Column column) {
    try {
      return column.detail().equals("UTC") ? ZoneOffset.UTC : ZoneId.of(column.detail());
    } catch (DateTimeException unknown) {
      return ZoneOffset.UTC;
    }
  }

  private static Object moment(Instant time, ZoneId zone) {
    if (zone instanceof ZoneOffset offset) {
      return offset == ZoneOffset.UTC ? time : time.atOffset(offset);
    }
    return time.atZone(zone);
  }

  private static Object local(LocalDateTime time, boolean wantsDay) {
    if (wantsDay && !time.toLocalTime().equals(LocalTime.MIDNIGHT)) {
      throw new Mismatch(
          time + " has a time of day, which a date would lose; ask for a LocalDateTime");
    }
    return wantsDay ? time.toLocalDate() : time;
  }

  private static IntFunction<Object> categories(
      Column values, ByteBuffer indexes, JavaType wanted) {
    IntFunction<Object> cells = of(values, wanted);
    Object[] known = values.type().equals("string") ? new Object[values.length()] : null;
    return row -> {
      int index = indexes.getInt(4 * row);
      if (known != null && known[index] == null) {
        known[index] = cells.apply(index);
      }
      return known != null ? known[index] : cells.apply(index);
    };
  }

  private static IntFunction<Object> lists(Span items, ByteBuffer ends) {
    return row -> items.read(ends.getInt(4 * row), ends.getInt(4 * row + 4));
  }

  private static IntFunction<Object> vectors(Span items, int length) {
    return row -> items.read(row * length, (row + 1) * length);
  }

  /** Null unless the cells can be copied to that kind of array as they stand. */
  static Span bulk(Column items, JavaType wanted) {
    Class<?> array = ARRAYS.get(items.type());
    if (array != wanted.raw() || items.hasNulls()) {
      return null;
    }
    int width = array == float[].class || array == int[].class ? 4 : 8;
    ByteBuffer data = items.buffer(1);
    return (from, to) -> {
      Object copy = java.lang.reflect.Array.newInstance(array.getComponentType(), to - from);
      Elements.get(
          data.slice(from * width, (to - from) * width).order(ByteOrder.nativeOrder()),
          copy,
          0,
          to - from);
      return copy;
    };
  }

  private static Span span(Column items, JavaType wanted) {
    Span bulk = bulk(items, wanted);
    if (bulk != null) {
      return bulk;
    }
    IntFunction<Object> cells = of(items, wanted.item());
    return (from, to) ->
        IntStream.range(from, to).mapToObj(cells).collect(Collectors.toCollection(ArrayList::new));
  }

  private static IntFunction<Object> maps(Column entries, ByteBuffer ends) {
    IntFunction<Object> keys = of(entries.children().get(0), JavaType.OBJECT);
    IntFunction<Object> values = of(entries.children().get(1), JavaType.OBJECT);
    return lists(
        (from, to) -> {
          Map<Object, Object> map = new LinkedHashMap<>();
          IntStream.range(from, to)
              .forEach(entry -> map.put(keys.apply(entry), values.apply(entry)));
          if (map.size() != to - from) {
            throw new Mismatch("this map has a key twice, so one would be lost");
          }
          return map;
        },
        ends);
  }

  private static IntFunction<Object> structs(Column column, JavaType wanted) {
    Map<String, JavaType> types = new HashMap<>();
    Shape shape = Shape.of(wanted.raw());
    for (Property property : shape == null ? List.<Property>of() : shape.readable()) {
      types.put(property.snakeName(), wanted.member(property.type()));
      types.put(property.name(), wanted.member(property.type()));
    }
    Map<String, IntFunction<Object>> fields = new LinkedHashMap<>();
    for (Column field : column.children()) {
      if (fields.put(field.name(), of(field, types.getOrDefault(field.name(), JavaType.OBJECT)))
          != null) {
        throw new Mismatch(
            "column '"
                + column.name()
                + "' has two fields called '"
                + field.name()
                + "'; rename one");
      }
    }
    return row -> {
      Map<String, Object> values = new LinkedHashMap<>();
      fields.forEach(
          (name, cells) -> {
            try {
              values.put(name, cells.apply(row));
            } catch (Mismatch mismatch) {
              throw mismatch.atField(name);
            }
          });
      return values;
    };
  }
}
