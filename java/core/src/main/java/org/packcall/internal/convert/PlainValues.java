package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.core.Scope;
import org.packcall.internal.tensor.Elements;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** Brings Java values to the few types that Python's values have in Java, with no interpreter. */
public final class PlainValues {
  private static final Set<Class<?>> WRAPPERS =
      Set.of(
          Byte.class,
          Short.class,
          Float.class,
          Character.class,
          Optional.class,
          OptionalInt.class,
          OptionalLong.class,
          OptionalDouble.class);

  private PlainValues() {}

  static boolean isWrapper(Class<?> type) {
    return WRAPPERS.contains(type);
  }

  public static Object unwrap(Object value) {
    if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
      return ((Number) value).longValue();
    } else if (value instanceof Float number) {
      return number.doubleValue();
    } else if (value instanceof Character) {
      return value.toString();
    } else if (value instanceof Optional<?> optional) {
      return unwrap(optional.orElse(null));
    } else if (value instanceof OptionalInt optional) {
      return optional.isPresent() ? Long.valueOf(optional.getAsInt()) : null;
    } else if (value instanceof OptionalLong optional) {
      return optional.isPresent() ? Long.valueOf(optional.getAsLong()) : null;
    } else if (value instanceof OptionalDouble optional) {
      return optional.isPresent() ? Double.valueOf(optional.getAsDouble()) : null;
    }
    return value;
  }

  /** What a Java function sees of a Java value: as if it had come through Python. */
  public static Object normalize(Object value, boolean owned) {
    return normalize(value, owned, 0);
  }

  private static Object normalize(Object given, boolean owned, int depth) {
    if (depth > Wire.MAX_NESTING) {
      throw new Mismatch("the value contains itself, or nests over " + Wire.MAX_NESTING + " deep");
    }
    Object value = unwrap(given);
    if (value instanceof TVMValue packed) {
      return API.claim(packed) == null ? API.plain(packed) : API.duplicate(packed, owned);
    } else if (value instanceof Function.Callback callback) {
      return API.localFunction(callback, Scope.LOCAL, owned);
    } else if (value instanceof Object[] array) {
      return normalize(Arrays.asList(array), owned, depth);
    } else if (value instanceof List<?> || value instanceof Set<?>) {
      Collection<Object> copy = value instanceof Set ? new LinkedHashSet<>() : new ArrayList<>();
      for (Object item : (Collection<?>) value) {
        copy.add(normalize(item, false, depth + 1));
      }
      return copy;
    } else if (value instanceof Map<?, ?> map && !(value instanceof RecordValue)) {
      Map<Object, Object> copy = new LinkedHashMap<>();
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        copy.put(
            normalize(entry.getKey(), false, depth + 1),
            normalize(entry.getValue(), false, depth + 1));
      }
      if (copy.size() != map.size()) {
        throw new Mismatch("two keys convert to the same value, so one would be lost");
      }
      return copy;
    } else if (value != null && value.getClass().isArray() && !(value instanceof byte[])) {
      return Elements.toTensor(value, null);
    }
    return value;
  }
}
