package org.packcall.internal.bind;

import java.math.BigInteger;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.Original;
import org.packcall.internal.tensor.Elements;

/** How well a value from Python suits a parameter. Whether it converts at all is found later. */
enum Fit {
  /** A packed method: an int is a long, and a list is one value. */
  BY_TABLE(
      List.of(
          long.class,
          Long.class,
          int.class,
          Integer.class,
          short.class,
          byte.class,
          BigInteger.class,
          Number.class,
          double.class,
          Double.class,
          float.class),
      List.of(double.class, Double.class, Number.class, float.class, Float.class)),

  /** A method of a Java object, which must be the one that JPype calls in-process. */
  AS_JPYPE(
      List.of(
          byte.class,
          short.class,
          int.class,
          long.class,
          float.class,
          double.class,
          Integer.class,
          Long.class),
      List.of(double.class, float.class, Double.class, Number.class, Float.class));

  /** Each widens to those after it. */
  private static final List<Class<?>> PRIMITIVES =
      List.of(
          byte.class, short.class, char.class, int.class, long.class, float.class, double.class);

  // Costs that follow every place in the lists of preferred types.
  private static final int SUPERTYPE = 20;
  private static final int CONVERTED = 30;
  private static final int ANY_OBJECT = 60;
  private static final int LAST_RESORT = 70;

  private final Map<Class<?>, List<Class<?>>> preferred;

  Fit(List<Class<?>> forInt, List<Class<?>> forFloat) {
    preferred =
        Map.of(
            Long.class,
            forInt,
            Double.class,
            forFloat,
            Boolean.class,
            List.of(boolean.class, Boolean.class),
            String.class,
            List.of(String.class, CharSequence.class, char.class, Character.class));
  }

  /** Whether a lone argument for a varargs parameter is the array, and not its one element. */
  boolean isWholeArray(Object argument, Class<?> array) {
    Class<?> element = array.getComponentType();
    Object value = Original.objectOf(argument);
    if (value == null) {
      return this == AS_JPYPE;
    } else if (argument instanceof Original || value instanceof byte[]) {
      return array.isInstance(value);
    }
    boolean isAnElement =
        element == Object.class
            ? this == BY_TABLE
            : element.isArray()
                || element.isRecord()
                || element.isInstance(value)
                || Iterable.class.isAssignableFrom(element);
    return (value instanceof List || value instanceof NDArray) && !isAnElement;
  }

  /** Lower is better. */
  int cost(Object argument, Class<?> type) {
    Object value = Original.objectOf(argument);
    if (argument instanceof Original original) {
      return costOfOriginal(original, type);
    } else if (value == null) {
      return type.isArray() ? 1 : 0; // println(null) has no use for its char[] form
    }
    List<Class<?>> order = preferred.getOrDefault(value.getClass(), List.of());
    if (order.contains(type)) {
      return order.indexOf(type);
    } else if (type.isInstance(value)) {
      return type == Object.class ? ANY_OBJECT : SUPERTYPE;
    } else if (type.isArray() && value instanceof NDArray tensor) {
      return CONVERTED + Elements.distance(tensor, type);
    } else if (type.isArray() && value instanceof Collection<?> items && !items.isEmpty()) {
      return CONVERTED + Math.min(cost(items.iterator().next(), type.getComponentType()), 25);
    } else if (value instanceof Function && Callbacks.returnsNothing(type)) {
      return CONVERTED + 1; // submit(Callable) comes before submit(Runnable)
    }
    return order.isEmpty() && !Coercions.isOnlyOnRequest(type) ? CONVERTED : LAST_RESORT;
  }

  /** As in Java: a box is an Object before it is a number, and a primitive the reverse. */
  private static int costOfOriginal(Original original, Class<?> type) {
    Class<?> own = original.object.getClass();
    int from = PRIMITIVES.stream().map(ArgumentCoercion::boxOf).toList().indexOf(own);
    int widening = from < 0 || type == char.class ? -1 : PRIMITIVES.indexOf(type) - from;
    if (ArgumentCoercion.boxOf(type) == own) {
      return type.isPrimitive() == original.isPrimitive ? 0 : type.isPrimitive() ? CONVERTED : 1;
    } else if (widening > 0) {
      return (original.isPrimitive ? 1 : CONVERTED) + widening;
    }
    return type.isInstance(original.object) ? SUPERTYPE : LAST_RESORT;
  }
}
