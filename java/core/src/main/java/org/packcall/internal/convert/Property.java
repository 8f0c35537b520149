package org.packcall.internal.convert;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.lang.reflect.Type;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.packcall.PythonName;
import org.packcall.internal.wire.Mismatch;

/**
 * A named part of a record or a bean.
 *
 * @param getter null for one that can only be written
 */
public record Property(String name, String snakeName, Type type, UnaryOperator<Object> getter) {
  private static final Set<Class<?>> MAY_BE_MISSING =
      Set.of(Optional.class, OptionalInt.class, OptionalLong.class, OptionalDouble.class);

  /** {@code given} may be null. */
  static Property of(String name, PythonName given, Type type, MethodHandle getter) {
    MethodHandle erased = getter == null ? null : getter.asType(MethodType.genericMethodType(1));
    return new Property(
        given == null ? name : given.value(),
        given == null ? RecordShape.snakeCase(name) : given.value(),
        type,
        getter == null ? null : owner -> invoke(erased, owner));
  }

  private static Object invoke(MethodHandle getter, Object owner) {
    try {
      return (Object) getter.invokeExact(owner);
    } catch (Error error) {
      throw error;
    } catch (Throwable failure) {
      throw new Mismatch("its getter threw " + failure, failure);
    }
  }

  public static boolean mayBeMissing(Class<?> type) {
    return MAY_BE_MISSING.contains(type);
  }

  public Object of(Object owner) {
    return getter.apply(owner);
  }
}
