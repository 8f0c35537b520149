package org.packcall.arrow;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.packcall.internal.table.Column;

/** Arrow's types, and a {@link Column}'s names for them. */
final class TypeNames {
  private static final List<String> UNITS = List.of("s", "ms", "us", "ns");
  private static final Map<String, ArrowType> PLAIN = new HashMap<>();

  static {
    for (int bits = 8; bits <= 64; bits *= 2) {
      PLAIN.put("int" + bits, new ArrowType.Int(bits, true));
      PLAIN.put("uint" + bits, new ArrowType.Int(bits, false));
    }
    for (TimeUnit unit : TimeUnit.values()) {
      PLAIN.put("duration[" + UNITS.get(unit.ordinal()) + "]", new ArrowType.Duration(unit));
    }
    PLAIN.put("null", ArrowType.Null.INSTANCE);
    PLAIN.put("bool", ArrowType.Bool.INSTANCE);
    PLAIN.put("float", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE));
    PLAIN.put("double", new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE));
    PLAIN.put("string", ArrowType.Utf8.INSTANCE);
    PLAIN.put("binary", ArrowType.Binary.INSTANCE);
    PLAIN.put("date32[day]", new ArrowType.Date(DateUnit.DAY));
    PLAIN.put("time64[us]", new ArrowType.Time(TimeUnit.MICROSECOND, 64));
    PLAIN.put("time64[ns]", new ArrowType.Time(TimeUnit.NANOSECOND, 64));
    PLAIN.put("list", ArrowType.List.INSTANCE);
    PLAIN.put("map", new ArrowType.Map(false));
    PLAIN.put("struct", ArrowType.Struct.INSTANCE);
  }

  private TypeNames() {}

  /** A column's type and detail; null if it has no such type. */
  static List<String> nameOf(ArrowType type) {
    if (type instanceof ArrowType.Timestamp time) {
      return List.of(
          "timestamp[" + UNITS.get(time.getUnit().ordinal()) + "]",
          Objects.toString(time.getTimezone(), ""));
    } else if (type instanceof ArrowType.Decimal decimal && decimal.getBitWidth() >= 128) {
      return List.of(
          "decimal" + decimal.getBitWidth(), decimal.getPrecision() + "," + decimal.getScale());
    } else if (type instanceof ArrowType.FixedSizeList vector) {
      return List.of("fixed_size_list", Integer.toString(vector.getListSize()));
    }
    for (Map.Entry<String, ArrowType> plain : PLAIN.entrySet()) {
      if (plain.getValue().equals(type)) {
        return List.of(plain.getKey(), "");
      }
    }
    return null;
  }

  static ArrowType typeOf(Column column) {
    String[] name = column.type().split("[\\[\\]]");
    String[] numbers = column.detail().split(",");
    return switch (name[0]) {
      case "timestamp" ->
          new ArrowType.Timestamp(
              TimeUnit.values()[UNITS.indexOf(name[1])],
              column.detail().isEmpty() ? null : column.detail());
      case "decimal128", "decimal256" ->
          new ArrowType.Decimal(
              Integer.parseInt(numbers[0]),
              Integer.parseInt(numbers[1]),
              name[0].endsWith("128") ? 128 : 256);
      case "fixed_size_list" -> new ArrowType.FixedSizeList(Integer.parseInt(numbers[0]));
      case "dictionary" -> PLAIN.get("int32");
      default -> PLAIN.get(column.type());
    };
  }
}
