package org.packcall.internal.convert;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.packcall.TVMValue;
import org.packcall.Table;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.table.Columns;
import org.packcall.internal.wire.Mismatch;

/** The classes that cross as a name and a payload: the standard ones, and the user's. */
public final class ConverterTable {
  static final String ENUM = "java.lang.Enum";
  static final String DEVICE = "org.packcall.Device";
  private static final Map<String, UnaryOperator<Object>> DECODERS = new ConcurrentHashMap<>();
  private static final Map<Class<?>, Converter> ENCODERS = new ConcurrentHashMap<>();
  private static final Set<Class<?>> REGISTERED = ConcurrentHashMap.newKeySet();

  static {
    StandardConverters.addAll();
    DECODERS.put("packcall.NamedTuple", payload -> new TupleValue((List<?>) payload));
    DECODERS.put(Columns.EXTENSION, TableCoercion.Answer::of);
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

  private ConverterTable() {}

  public static <T> void register(
      Class<T> type,
      java.util.function.Function<? super T, ?> encode,
      UnaryOperator<Object> decode) {
    if (isFixed(type)) {
      throw new IllegalArgumentException(
          type.getTypeName() + " has a fixed conversion; wrap it in a class of your own");
    }
    REGISTERED.add(type);
    add(type, encode, payload -> decode.apply(WithEnums.strip(payload)));
    ValueWriter.forgetEncoders();
    Coercions.forget();
  }

  private static boolean isFixed(Class<?> type) {
    return type == Object.class
        || type.isArray()
        || type == Table.class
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

  /** The user's converter by which values of this class leave, or null. */
  static Converter registeredFor(Class<?> type) {
    return REGISTERED.stream().anyMatch(each -> each.isAssignableFrom(type))
        ? forClass(type)
        : null;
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
      if (failure instanceof Mismatch && name.equals(Columns.EXTENSION)) {
        throw failure;
      }
      throw new Mismatch("cannot make a " + name + " of this value: " + failure, failure);
    }
  }
}
