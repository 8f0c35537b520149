package org.packcall.internal.convert;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.packcall.internal.wire.Mismatch;

/** To numbers, text, times and enums. A number converts only if it keeps its value. */
public final class ScalarCoercions {
  private static final Map<Class<?>, Coercion> TABLE = new HashMap<>();

  static {
    both(long.class, Long.class, v -> v instanceof Long ? v : whole(v, Long.SIZE, "long"));
    both(int.class, Integer.class, v -> (int) whole(v, Integer.SIZE, "int"));
    both(short.class, Short.class, v -> (short) whole(v, Short.SIZE, "short"));
    both(byte.class, Byte.class, v -> (byte) whole(v, Byte.SIZE, "byte"));
    both(double.class, Double.class, v -> v instanceof Double ? v : real(v, "double"));
    both(float.class, Float.class, ScalarCoercions::toFloat);
    both(boolean.class, Boolean.class, v -> as(Boolean.class, "boolean", v));
    both(char.class, Character.class, ScalarCoercions::toChar);
    nullable(String.class, v -> as(String.class, "String", v));
    nullable(BigInteger.class, ScalarCoercions::toBigInteger);
    nullable(BigDecimal.class, ScalarCoercions::toBigDecimal);
    nullable(Instant.class, v -> zoned(v, "Instant").toInstant());
    nullable(OffsetDateTime.class, v -> zoned(v, "OffsetDateTime").toOffsetDateTime());
    nullable(ZonedDateTime.class, v -> zoned(v, "ZonedDateTime"));
    nullable(Path.class, v -> v instanceof String text ? path(text) : as(Path.class, "Path", v));
    TABLE.put(OptionalInt.class, ScalarCoercions::toOptionalInt);
    TABLE.put(OptionalLong.class, ScalarCoercions::toOptionalLong);
    TABLE.put(OptionalDouble.class, ScalarCoercions::toOptionalDouble);
    TABLE.put(void.class, new Discard());
    TABLE.put(Void.class, new Discard());
  }

  private ScalarCoercions() {}

  /** Null if the type is not a scalar. */
  static Coercion of(Class<?> type) {
    return TABLE.get(type);
  }

  private static void both(Class<?> primitive, Class<?> box, Coercion convert) {
    TABLE.put(primitive, plain -> convert.convert(Coercions.unwrap(plain)));
    // A collection that stayed Java's own comes home with Java's boxes in it.
    TABLE.put(
        box,
        plain -> {
          if (plain == null || box.isInstance(plain)) {
            return plain;
          }
          Object value =
              box == Float.class || box == Double.class
                  ? Coercions.unwrap(plain)
                  : Coercions.asked(plain);
          return value == null ? null : convert.convert(value);
        });
  }

  private static void nullable(Class<?> type, Coercion convert) {
    TABLE.put(
        type,
        plain -> {
          Object value = Coercions.asked(plain);
          return value == null ? null : convert.convert(value);
        });
  }

  private static <T> T as(Class<T> type, String name, Object value) {
    if (!type.isInstance(value)) {
      throw Descriptions.expected(name, value);
    }
    return type.cast(value);
  }

  private static Mismatch doesNotFit(Object number, String type) {
    return new Mismatch(
        Descriptions.preview(number) + " does not fit in " + type + "; use a wider type");
  }

  private static long whole(Object value, int bits, String name) {
    if (value instanceof Long number) {
      return narrow(number, bits, name);
    }
    BigInteger large = as(BigInteger.class, name, value);
    if (large.bitLength() >= bits) {
      throw doesNotFit(large, name);
    }
    return large.longValue();
  }

  public static long narrow(long number, int bits, String name) {
    if (number << -bits >> -bits != number) {
      throw doesNotFit(number, name);
    }
    return number;
  }

  private static double real(Object value, String name) {
    if (value instanceof Double number) {
      return number;
    }
    if (value instanceof Long number
        && number == (long) (float) (long) number
        && number != Long.MAX_VALUE) {
      return number;
    }
    BigInteger exact =
        value instanceof Long number
            ? BigInteger.valueOf(number)
            : as(BigInteger.class, name, value);
    double rounded = exact.doubleValue();
    if (Double.isInfinite(rounded) || !new BigDecimal(rounded).toBigInteger().equals(exact)) {
      throw doesNotFit(exact, name);
    }
    return rounded;
  }

  /** Python has no narrower float, so a fraction is rounded; an integer must stay exact. */
  private static Object toFloat(Object value) {
    double wide = real(value, "float");
    float narrow = (float) wide;
    if (value instanceof Double ? Float.isInfinite(narrow) && narrow != wide : narrow != wide) {
      throw doesNotFit(value, "float");
    }
    return narrow;
  }

  private static Object toChar(Object value) {
    if (value instanceof String text && text.length() == 1) {
      return text.charAt(0);
    }
    throw Descriptions.expected("a string of one char", value);
  }

  private static BigInteger toBigInteger(Object value) {
    return value instanceof Long number
        ? BigInteger.valueOf(number)
        : as(BigInteger.class, "BigInteger", value);
  }

  private static BigDecimal toBigDecimal(Object value) {
    if (value instanceof Long || value instanceof BigInteger) {
      return new BigDecimal(toBigInteger(value));
    }
    return value instanceof Double number && Double.isFinite(number)
        ? BigDecimal.valueOf(number)
        : as(BigDecimal.class, "BigDecimal", value);
  }

  private static ZonedDateTime zoned(Object value, String name) {
    if (value instanceof Instant instant) {
      return instant.atZone(ZoneOffset.UTC);
    }
    if (value instanceof LocalDateTime) {
      throw new Mismatch(
          "expected " + name + ", got a datetime with no time zone; give it a tzinfo");
    }
    return value instanceof OffsetDateTime time
        ? time.toZonedDateTime()
        : as(ZonedDateTime.class, name, value);
  }

  private static Path path(String text) {
    try {
      return Path.of(text);
    } catch (InvalidPathException invalid) {
      throw new Mismatch(invalid.getMessage(), invalid);
    }
  }

  private static Object toOptionalInt(Object plain) {
    return Coercions.isMissing(plain)
        ? OptionalInt.empty()
        : OptionalInt.of((int) of(int.class).convert(plain));
  }

  private static Object toOptionalLong(Object plain) {
    return Coercions.isMissing(plain)
        ? OptionalLong.empty()
        : OptionalLong.of((long) of(long.class).convert(plain));
  }

  private static Object toOptionalDouble(Object plain) {
    return plain == null
        ? OptionalDouble.empty()
        : OptionalDouble.of((double) of(double.class).convert(plain));
  }

  /** By name; in any letter case, where that leaves no doubt. */
  static Coercion enumeration(Class<?> type) {
    Map<String, Object> constants = new LinkedHashMap<>();
    for (Object constant : type.getEnumConstants()) {
      constants.put(((Enum<?>) constant).name(), constant);
    }
    return plain -> {
      if (Coercions.isMissing(plain) || type.isInstance(plain)) {
        return type.isInstance(plain) ? plain : null;
      }
      String name =
          plain instanceof ValueReader.Member member
              ? member.name()
              : as(String.class, type.getSimpleName(), plain);
      Object exact = constants.get(name);
      if (exact != null) {
        return exact;
      }
      List<String> alike = constants.keySet().stream().filter(name::equalsIgnoreCase).toList();
      if (alike.size() != 1) {
        throw new Mismatch(
            "'%s' is not a %s; use one of %s"
                .formatted(Descriptions.preview(name), type.getSimpleName(), constants.keySet()));
      }
      return constants.get(alike.get(0));
    };
  }

  private static final class Discard implements Coercion {
    @Override
    public Object convert(Object plain) {
      return null;
    }

    @Override
    public boolean copiesHandle() {
      return true;
    }
  }
}
