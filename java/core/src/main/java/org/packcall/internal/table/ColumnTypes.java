package org.packcall.internal.table;

import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.Everyday;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.PlainValues;
import org.packcall.internal.convert.Property;
import org.packcall.internal.convert.Shape;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;

/** The kind of column for each Java type. */
final class ColumnTypes {
  private static final long MICROS_PER_SECOND = 1_000_000;

  private record Fixed(String type, int width, ToLongFunction<Object> bits) {}

  /** A class that is stored as another. */
  private record Stored(Class<?> as, UnaryOperator<Object> convert) {}

  private static final Map<Class<?>, Fixed> FIXED =
      Map.of(
          Byte.class, new Fixed("int8", 1, value -> (Byte) value),
          Short.class, new Fixed("int16", 2, value -> (Short) value),
          Integer.class, new Fixed("int32", 4, value -> (Integer) value),
          Long.class, new Fixed("int64", 8, value -> (Long) value),
          Float.class, new Fixed("float", 4, value -> Float.floatToRawIntBits((Float) value)),
          Double.class, new Fixed("double", 8, value -> Double.doubleToRawLongBits((Double) value)),
          LocalDate.class,
              new Fixed(
                  "date32[day]", 4, value -> Math.toIntExact(((LocalDate) value).toEpochDay())),
          LocalTime.class,
              new Fixed("time64[us]", 8, value -> ((LocalTime) value).toNanoOfDay() / 1000),
          LocalDateTime.class,
              new Fixed(
                  "timestamp[us]",
                  8,
                  value -> micros(((LocalDateTime) value).toInstant(ZoneOffset.UTC))),
          Duration.class,
              new Fixed(
                  "duration[us]",
                  8,
                  value -> micros(((Duration) value).getSeconds(), ((Duration) value).getNano())));

  private static final Map<Class<?>, Stored> STORED =
      Map.of(
          Character.class, new Stored(String.class, Object::toString),
          UUID.class, new Stored(String.class, Object::toString),
          Path.class, new Stored(String.class, Object::toString),
          BigInteger.class,
              new Stored(BigDecimal.class, value -> new BigDecimal((BigInteger) value)),
          OffsetDateTime.class,
              new Stored(ZonedDateTime.class, value -> ((OffsetDateTime) value).toZonedDateTime()),
          OptionalInt.class,
              new Stored(
                  Integer.class,
                  value ->
                      ((OptionalInt) value).isEmpty() ? null : ((OptionalInt) value).getAsInt()),
          OptionalLong.class, new Stored(Long.class, PlainValues::unwrap),
          OptionalDouble.class, new Stored(Double.class, PlainValues::unwrap));

  private static final List<Property> ENTRY =
      List.of(
          new Property("key", "key", Object.class, entry -> ((Map.Entry<?, ?>) entry).getKey()),
          new Property(
              "value", "value", Object.class, entry -> ((Map.Entry<?, ?>) entry).getValue()));

  private final List<Storage> held;
  private final List<Class<?>> enclosing = new ArrayList<>();

  /** How many values each column is likely to get. */
  int rows;

  ColumnTypes(List<Storage> held) {
    this.held = held;
  }

  static long micros(Instant time) {
    return micros(time.getEpochSecond(), time.getNano());
  }

  private static long micros(long seconds, int nanos) {
    return Math.addExact(Math.multiplyExact(seconds, MICROS_PER_SECOND), nanos / 1000);
  }

  ColumnWriter writer(JavaType type) {
    ColumnWriter writer = ofBoxed(type, ArgumentCoercion.boxOf(type.raw()));
    writer.nullable = !type.raw().isPrimitive();
    return writer;
  }

  ColumnWriter vectors(JavaType item, int length) {
    return new ColumnWriter.Lists(held, rows, "fixed_size_list", writer(item), length);
  }

  private ColumnWriter ofBoxed(JavaType type, Class<?> raw) {
    Fixed fixed = FIXED.get(raw);
    Everyday.Form form = Everyday.formOf(raw);
    if (fixed != null) {
      return new ColumnWriter.Numbers(held, rows, fixed.type, fixed.width, fixed.bits);
    } else if (raw == String.class || raw == byte[].class) {
      return new ColumnWriter.Blobs(held, rows, raw == String.class ? "string" : "binary");
    } else if (raw == Boolean.class) {
      return new ColumnWriter.Flags(held);
    } else if (raw == BigDecimal.class) {
      return new ColumnWriter.Decimals(held);
    } else if (raw == ZonedDateTime.class) {
      return new ColumnWriter.Moments(held, rows);
    } else if (raw == Instant.class) {
      ColumnWriter times =
          new ColumnWriter.Numbers(held, rows, "timestamp[us]", 8, time -> micros((Instant) time));
      times.detail = "UTC";
      return times;
    } else if (STORED.containsKey(raw)) {
      return after(STORED.get(raw).convert, writer(JavaType.of(STORED.get(raw).as)));
    } else if (form != null) {
      return after(form.toPlain(), writer(JavaType.of(form.plain())));
    } else if (raw == Optional.class) {
      return after(value -> ((Optional<?>) value).orElse(null), writer(type.argument(0)));
    }
    return raw.isEnum() ? categories(raw) : nested(type);
  }

  private static ColumnWriter after(UnaryOperator<Object> first, ColumnWriter writer) {
    UnaryOperator<Object> then = writer.prepare;
    writer.prepare =
        given -> {
          Object value = first.apply(given);
          return value == null ? null : then.apply(value);
        };
    return writer;
  }

  private ColumnWriter categories(Class<?> kind) {
    ColumnWriter names = new ColumnWriter.Blobs(held, 0, "string");
    for (Object constant : kind.getEnumConstants()) {
      names.append(((Enum<?>) constant).name());
    }
    return new ColumnWriter.Numbers(
        held, rows, "dictionary", 4, value -> ((Enum<?>) value).ordinal()) {
      @Override
      List<Column> children() {
        return List.of(names.finish("values"));
      }
    };
  }

  private ColumnWriter nested(JavaType type) {
    Class<?> raw = type.raw();
    if (raw.isArray() || Collection.class.isAssignableFrom(raw)) {
      return new ColumnWriter.Lists(held, rows, "list", inside(type, type.item()), 0);
    }
    if (Map.class.isAssignableFrom(raw)) {
      Type[] variables = Map.class.getTypeParameters();
      List<ColumnWriter> parts =
          Stream.of(variables).map(each -> inside(type, type.member(each))).toList();
      ColumnWriter entries = new ColumnWriter.Structs(held, ENTRY, parts);
      entries.nullable = parts.get(0).nullable = false;
      return after(
          map -> ((Map<?, ?>) map).entrySet(),
          new ColumnWriter.Lists(held, rows, "map", entries, 0));
    }
    List<Property> properties = propertiesOf(raw);
    List<ColumnWriter> fields = new ArrayList<>();
    for (Property property : properties) {
      fields.add(ofProperty(type, property));
    }
    return new ColumnWriter.Structs(held, properties, fields);
  }

  static List<Property> propertiesOf(Class<?> type) {
    Shape shape = Shape.of(type);
    if (shape == null) {
      throw new Mismatch(
          "a table has no column for "
              + type.getTypeName()
              + "; use a record, a bean or a plain type, and name every type argument");
    }
    return shape.readable();
  }

  ColumnWriter ofProperty(JavaType owner, Property property) {
    if (enclosing.contains(owner.raw())) {
      throw new Mismatch(
          owner.raw().getSimpleName()
              + " refers to itself, so its columns would never end; use a class that holds an id"
              + " there");
    }
    enclosing.add(owner.raw());
    try {
      return writer(owner.member(property.type()));
    } catch (Mismatch mismatch) {
      throw mismatch.atField(property.snakeName());
    } finally {
      enclosing.remove(enclosing.size() - 1);
    }
  }

  private ColumnWriter inside(JavaType container, JavaType item) {
    if (item.equals(container)) {
      throw new Mismatch(container.raw().getSimpleName() + " refers to itself; use a plain List");
    }
    return writer(item);
  }
}
