package org.packcall;

import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/**
 * Lets a class of your own cross as a Python class. The value travels as a payload of values that
 * already cross; {@code packcall.register_converter} gives the Python half.
 *
 * <pre>{@code
 * Converters.register(Currency.class, Currency::getCurrencyCode, code -> Currency.getInstance(code.asString()));
 * }</pre>
 */
public final class Converters {
  static final String ENUM = "java.lang.Enum";
  static final String DEVICE = "org.packcall.Device";

  private static final Map<String, UnaryOperator<Object>> DECODERS = new ConcurrentHashMap<>();
  private static final Map<Class<?>, Converter> ENCODERS = new ConcurrentHashMap<>();
  private static final Set<Class<?>> REGISTERED = ConcurrentHashMap.newKeySet();

  static {
    StandardConverters.addAll();
  }

  /** The way out for one class: the name that Python knows it by, and its payload. */
  record Converter(String name, UnaryOperator<Object> encoder) {
    Object encode(Object value) {
      try {
        return encoder.apply(value);
      } catch (Mismatch mismatch) {
        throw mismatch;
      } catch (RuntimeException failure) {
        throw new Mismatch("cannot convert this " + name + ": " + failure, failure);
      }
    }
  }

  private Converters() {}

  /**
   * Registers the converter for a class and its subclasses, for every interpreter of this JVM. A
   * later registration replaces an earlier one. Register before the class first crosses.
   *
   * @param <T> the class that is converted
   * @param type the class; Python knows it by {@link Class#getName()}
   * @param encode gives the payload. Without a Python half, Python sees the payload itself
   * @param decode makes a value from a payload
   * @throws IllegalArgumentException for a class whose conversion is fixed, such as String
   */
  public static <T> void register(
      Class<T> type,
      java.util.function.Function<? super T, ?> encode,
      java.util.function.Function<TVMValue, ? extends T> decode) {
    Objects.requireNonNull(encode, "encode");
    Objects.requireNonNull(decode, "decode");
    if (isFixed(type)) {
      throw new IllegalArgumentException(
          type.getTypeName() + " has a fixed conversion; wrap it in a class of your own");
    }
    REGISTERED.add(type);
    add(type, encode, payload -> decode.apply(TVMValue.holding(payload)));
    ValueWriter.forgetEncoders();
  }

  private static boolean isFixed(Class<?> type) {
    return type == Object.class
        || type.isArray()
        || ScalarCoercions.of(type) != null
        || ContainerCoercions.of(JavaType.of(type)) != null
        || TVMValue.class.isAssignableFrom(type)
        || ENCODERS.containsKey(type) && !REGISTERED.contains(type);
  }

  static <T> void add(
      Class<T> type,
      java.util.function.Function<? super T, ?> encode,
      UnaryOperator<Object> decode) {
    ENCODERS.put(type, new Converter(type.getName(), value -> encode.apply(type.cast(value))));
    DECODERS.put(type.getName(), decode);
  }

  static boolean isRegistered(Class<?> type) {
    return REGISTERED.contains(type);
  }

  /** The converter of the class or its nearest supertype, or null. */
  static Converter forClass(Class<?> type) {
    return Callbacks.supertypes(type).stream()
        .map(ENCODERS::get)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** An unknown name gives the payload. */
  static Object decode(String name, Object payload) {
    UnaryOperator<Object> decoder = DECODERS.get(name);
    try {
      return decoder == null ? payload : decoder.apply(payload);
    } catch (RuntimeException failure) {
      throw new Mismatch("cannot make a " + name + " of this value: " + failure, failure);
    }
  }
}
