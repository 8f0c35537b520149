package org.packcall.internal.util;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Method handles to the library's own methods, which are known to exist. */
public final class OwnMethods {
  private OwnMethods() {}

  public static MethodHandle find(
      Class<?> owner, String name, Class<?> result, Class<?>... parameters) {
    try {
      return MethodHandles.privateLookupIn(owner, MethodHandles.lookup())
          .findVirtual(owner, name, MethodType.methodType(result, parameters));
    } catch (ReflectiveOperationException missing) {
      throw new LinkageError(name, missing);
    }
  }

  public static MethodHandle findStatic(
      Class<?> owner, String name, Class<?> result, Class<?>... parameters) {
    try {
      return MethodHandles.privateLookupIn(owner, MethodHandles.lookup())
          .findStatic(owner, name, MethodType.methodType(result, parameters));
    } catch (ReflectiveOperationException missing) {
      throw new LinkageError(name, missing);
    }
  }

  /** The type in which a value of {@code type} is written unboxed, or Object. */
  public static Class<?> widened(Class<?> type) {
    if (!type.isPrimitive() || type == char.class) {
      return Object.class;
    }
    if (type == boolean.class) {
      return type;
    }
    return type == float.class || type == double.class ? double.class : long.class;
  }
}
