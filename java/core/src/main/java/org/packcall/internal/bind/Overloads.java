package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.JavaType;

/** The public methods of one name, as a callback: each call goes to the one that fits best. */
final class Overloads implements Function.Callback {
  /** For a kind of value, the parameter types that suit it, best first. */
  private static final Map<Class<?>, List<Class<?>>> PREFERRED =
      Map.of(
          Long.class,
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
          Double.class,
          List.of(double.class, Double.class, Number.class, float.class, Float.class),
          Boolean.class,
          List.of(boolean.class, Boolean.class),
          String.class,
          List.of(String.class, CharSequence.class, char.class, Character.class));

  // Costs that follow every place in those lists.
  private static final int SUPERTYPE = 20;
  private static final int CONVERTED = 30;
  private static final int ANY_OBJECT = 40;
  private static final int VARARGS = 1000;

  private final Object target;
  private final String label;
  private final List<JavaMethod> methods = new ArrayList<>();

  Overloads(Object targetOrClass, String name, boolean isStatic) {
    Class<?> owner = isStatic ? (Class<?>) targetOrClass : targetOrClass.getClass();
    target = isStatic ? null : targetOrClass;
    label = owner.getName() + "." + name;
    Set<List<Class<?>>> signatures = new HashSet<>();
    // A class that is closed to us, as List.of's are, is called through its interfaces.
    for (Class<?> type : isStatic ? Set.of(owner) : Callbacks.supertypes(owner)) {
      for (Method method : type.getMethods()) {
        if (method.getName().equals(name)
            && !method.isBridge()
            && (!isStatic || Modifier.isStatic(method.getModifiers()))
            && method.trySetAccessible()
            && signatures.add(resolvedParameters(owner, method))) {
          methods.add(new JavaMethod(owner, method));
        }
      }
    }
    if (methods.isEmpty()) {
      throw new IllegalArgumentException(
          "there is no public " + (isStatic ? "static " : "") + "method " + label);
    }
    methods.sort(Comparator.comparing(each -> each.method.toString()));
  }

  private static List<Class<?>> resolvedParameters(Class<?> owner, Method method) {
    JavaType type = JavaType.of(owner);
    return Arrays.stream(method.getGenericParameterTypes())
        .<Class<?>>map(parameter -> type.member(parameter).raw())
        .toList();
  }

  @Override
  public Object invoke(TVMValue... args) {
    if (methods.size() == 1 && methods.get(0).takes(args.length)) {
      return methods.get(0).call(target, args);
    }
    List<JavaMethod> candidates = new ArrayList<>(methods);
    candidates.removeIf(each -> !each.takes(args.length));
    candidates.sort(Comparator.comparingInt(each -> cost(each.method, args)));
    IllegalArgumentException firstRefusal = null;
    for (JavaMethod candidate : candidates) {
      Object[] values;
      try {
        values = candidate.convert(args);
      } catch (IllegalArgumentException refusal) {
        firstRefusal = firstRefusal == null ? refusal : firstRefusal;
        continue;
      }
      return candidate.invoke(target, values);
    }
    throw new IllegalArgumentException(
        firstRefusal == null
            ? "no overload of " + label + " takes " + args.length + " argument(s)"
            : "no overload of " + label + " fits; for the nearest, " + firstRefusal.getMessage(),
        firstRefusal);
  }

  private static int cost(Method method, TVMValue[] args) {
    Class<?>[] types = method.getParameterTypes();
    int last = types.length - 1;
    int total = method.isVarArgs() ? VARARGS : 0;
    for (int i = 0; i < args.length; i++) {
      Class<?> type = method.isVarArgs() && i >= last ? types[last].getComponentType() : types[i];
      total += cost(Coercions.unwrap(API.plain(args[i])), type);
    }
    return total;
  }

  private static int cost(Object value, Class<?> type) {
    if (type == Object.class) {
      return value == null ? 0 : ANY_OBJECT;
    }
    if (value == null || value.getClass() == type) {
      return 1;
    }
    int place = PREFERRED.getOrDefault(value.getClass(), List.of()).indexOf(type);
    if (place >= 0) {
      return place;
    }
    // Of two supertypes, the one with more above it is the nearer.
    return type.isInstance(value)
        ? SUPERTYPE - Math.min(Callbacks.supertypes(type).size(), 8)
        : CONVERTED;
  }
}
