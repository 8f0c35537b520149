package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.lang.invoke.MethodType;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.packcall.NDArray;
import org.packcall.ObjectRef;
import org.packcall.internal.wire.Mismatch;

/** To a Java method's parameter: as any coercion, but it also takes an Original or a Loan. */
public final class ArgumentCoercion implements Coercion {
  private static final int WANTS_NUMBER = 32; // as in asked.py

  private final JavaType type;
  private final Class<?> boxed;
  private final Coercion general;

  /** Has coercions of this kind for its items. Null if the type is no container. */
  private final Coercion container;

  public ArgumentCoercion(JavaType type) {
    this.type = type;
    boxed = boxOf(type.raw());
    general = Coercions.of(type);
    container =
        type.raw().isArray()
            ? new ArrayCoercion(type.raw(), new ArgumentCoercion(type.argument(0)))
            : ContainerCoercions.of(type, ArgumentCoercion::new);
  }

  public static Class<?> boxOf(Class<?> type) {
    return type.isPrimitive() ? MethodType.methodType(type).wrap().returnType() : type;
  }

  @Override
  public Object convert(Object argument) {
    if (argument instanceof Original original) {
      return fromOriginal(original);
    }
    if (argument instanceof Loan loan) {
      Object converted = boxed == Object.class ? forAnyObject(loan) : fromLoan(loan);
      return converted.getClass().isArray() ? loan.lend(converted) : unmodifiable(converted);
    }
    if (!isPythonContainer(argument)) {
      return general.convert(Number.class.isAssignableFrom(boxed) ? number(argument) : argument);
    }
    return container != null
        ? container.convert(argument)
        : general.convert(unwrapAll(argument, boxed.isInstance(argument)));
  }

  @Override
  public boolean isTyped() {
    return general.isTyped();
  }

  /** As JPype does, it takes whatever Python can use as an index or a float. */
  private Object number(Object argument) {
    if (argument instanceof BigDecimal decimal && (boxed == Double.class || boxed == Float.class)) {
      return decimal.doubleValue();
    }
    return argument instanceof ObjectRef object ? Coercions.ask(object, WANTS_NUMBER) : argument;
  }

  /** A library that knows nothing of packcall can use an array, but not an NDArray. */
  private static Object forAnyObject(Loan loan) {
    return loan.source instanceof NDArray tensor
            && API.claim(tensor).scope.isPlain
            && tensor.shape().length > 0
        ? Coercions.of(ArrayCoercion.typeFor(tensor)).convert(tensor)
        : Coercions.of(Object.class).convert(loan.source);
  }

  /** A vector whose dtype does not widen to an array's is taken as a list of its values is. */
  private Object fromLoan(Loan loan) {
    try {
      return general.convert(loan.source);
    } catch (Mismatch mismatch) {
      if (boxed.isArray() && loan.source instanceof NDArray tensor && tensor.shape().length == 1) {
        return general.convert(ArrayCoercion.toList(tensor));
      }
      throw mismatch;
    }
  }

  private Object fromOriginal(Original original) {
    Object object = original.object;
    if (boxed.isInstance(object) && suitsTypeArguments(object)) {
      return object;
    }
    if (boxed == Optional.class && !(object instanceof Optional)) {
      return container.convert(original);
    }
    if (object instanceof Character letter && Number.class.isAssignableFrom(boxed)) {
      return general.convert((long) letter);
    }
    return unmodifiable(general.convert(original.plain));
  }

  /** The method gets a copy, so a write to that would be lost. */
  private Object unmodifiable(Object copy) {
    if (copy instanceof List<?> list && boxed.isAssignableFrom(List.class)) {
      return Collections.unmodifiableList(list);
    } else if (copy instanceof Set<?> set && boxed == Set.class) {
      return Collections.unmodifiableSet(set);
    }
    return copy instanceof Map<?, ?> map && boxed == Map.class
        ? Collections.unmodifiableMap(map)
        : copy;
  }

  /** JPype fills a list with Longs, where the method may want Integers. The first item tells. */
  private boolean suitsTypeArguments(Object object) {
    if (container == null || type.arguments().isEmpty()) {
      return true;
    } else if (object instanceof Map<?, ?> map) {
      return firstIsA(0, map.keySet()) && firstIsA(1, map.values());
    }
    return object instanceof Optional<?> optional
        ? firstIsA(0, optional.stream().toList())
        : !(object instanceof Collection<?> items) || firstIsA(0, items);
  }

  private boolean firstIsA(int typeArgument, Collection<?> items) {
    Class<?> wanted = type.argument(typeArgument).raw();
    Object first = wanted == Object.class || items.isEmpty() ? null : items.iterator().next();
    return first == null || wanted.isInstance(first);
  }

  /** Java's own containers come as Originals. */
  private static boolean isPythonContainer(Object value) {
    return value instanceof Collection || value instanceof LinkedHashMap;
  }

  /** {@code asTheyAre} is for a parameter that says nothing of its items. */
  private static Object unwrapAll(Object value, boolean asTheyAre) {
    if (value instanceof Original original) {
      return asTheyAre ? original.object : original.plain;
    } else if (!isPythonContainer(value)) {
      return value instanceof Loan loan ? asTheyAre ? forAnyObject(loan) : loan.source : value;
    } else if (value instanceof Collection<?> items) {
      Collection<Object> copy = items instanceof Set ? new LinkedHashSet<>() : new ArrayList<>();
      items.forEach(item -> copy.add(unwrapAll(item, asTheyAre)));
      return copy;
    }
    Map<Object, Object> copy = new LinkedHashMap<>();
    ((Map<?, ?>) value)
        .forEach((key, item) -> copy.put(unwrapAll(key, asTheyAre), unwrapAll(item, asTheyAre)));
    return copy;
  }
}
