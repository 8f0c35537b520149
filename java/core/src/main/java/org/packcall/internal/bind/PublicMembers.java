package org.packcall.internal.bind;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.MethodType;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import org.packcall.internal.util.OwnMethods;

/**
 * Reaches the members of an application's classes. Reflection refuses one that a class inherits
 * from a closed class or package, but Java code may name it through any type that it can see.
 */
public final class PublicMembers {
  private interface Finder {
    MethodHandle in(Lookup lookup, Class<?> through) throws ReflectiveOperationException;
  }

  private static final MethodHandle REFUSE =
      OwnMethods.findStatic(PublicMembers.class, "refuse", Object.class, Member.class);

  private PublicMembers() {}

  /** Null if it is out of reach. */
  static MethodHandle find(Class<?> owner, Executable member) {
    if (member instanceof Constructor<?> constructor) {
      Finder only = (lookup, through) -> lookup.unreflectConstructor(constructor);
      return find(owner, constructor, only, only);
    }
    Method method = (Method) member;
    MethodType type = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
    return find(
        owner,
        method,
        (lookup, through) -> lookup.unreflect(method),
        (lookup, through) ->
            isStatic(method)
                ? lookup.findStatic(through, method.getName(), type)
                : lookup.findVirtual(through, method.getName(), type));
  }

  /** If it is out of reach, the handle throws an error that says so. */
  public static MethodHandle invoker(Class<?> owner, Executable member) {
    MethodHandle found = find(owner, member);
    if (found != null) {
      return found.asFixedArity();
    }
    Class<?> returned = member instanceof Method method ? method.getReturnType() : owner;
    return refusing(member, MethodType.methodType(returned, member.getParameterTypes()));
  }

  /** Likewise. Of a static field, it takes no target. */
  public static MethodHandle accessor(Class<?> owner, Field field, boolean sets) {
    String name = field.getName();
    Class<?> type = field.getType();
    Finder own =
        (lookup, in) -> sets ? lookup.unreflectSetter(field) : lookup.unreflectGetter(field);
    Finder ofClass =
        (lookup, in) ->
            sets
                ? lookup.findStaticSetter(in, name, type)
                : lookup.findStaticGetter(in, name, type);
    Finder ofObject =
        (lookup, in) ->
            sets ? lookup.findSetter(in, name, type) : lookup.findGetter(in, name, type);
    MethodHandle found = find(owner, field, own, isStatic(field) ? ofClass : ofObject);
    return found != null
        ? found
        : refusing(
            field, sets ? MethodType.methodType(void.class, type) : MethodType.methodType(type));
  }

  private static <M extends AccessibleObject & Member> MethodHandle find(
      Class<?> owner, M member, Finder own, Finder inherited) {
    boolean isOpen = member.trySetAccessible();
    boolean overrides = member instanceof Method && !isStatic(member);
    for (Class<?> through : Callbacks.supertypes(owner)) {
      try {
        if (isOpen) {
          return own.in(MethodHandles.lookup(), through);
        } else if (overrides || member.getDeclaringClass().isAssignableFrom(through)) {
          return inherited.in(MethodHandles.publicLookup(), through);
        }
      } catch (ReflectiveOperationException closedOrAbsent) {
        // The next type may have it.
      }
    }
    return null;
  }

  private static boolean isStatic(Member member) {
    return Modifier.isStatic(member.getModifiers());
  }

  private static MethodHandle refusing(Member member, MethodType type) {
    boolean hasTarget = !isStatic(member) && !(member instanceof Constructor);
    MethodType whole = hasTarget ? type.insertParameterTypes(0, Object.class) : type;
    return MethodHandles.dropArguments(REFUSE.bindTo(member), 0, whole.parameterList())
        .asType(whole);
  }

  static Object refuse(Member member) {
    throw new IllegalArgumentException(
        "cannot reach " + member + "; open its package to org.packcall");
  }
}
