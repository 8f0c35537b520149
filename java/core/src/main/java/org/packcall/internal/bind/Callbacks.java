package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.util.PerClass;

/** Makes a {@link Function.Callback} of a Java lambda, functional object or method. */
public final class Callbacks {
  private static final PerClass<JavaMethod> OPERATIONS =
      new PerClass<>() {
        @Override
        public JavaMethod compute(Class<?> type) {
          Method operation = operationOf(type);
          if (PublicMembers.find(type, operation) == null) {
            PublicMembers.refuse(operation);
          }
          return JavaMethod.of(type, operation, false);
        }
      };

  private record Adapted(Object target, JavaMethod method) implements Function.Callback {
    @Override
    public Object invoke(TVMValue... args) {
      return method.call(target, args);
    }
  }

  private record MethodOf(Object target, Overloads overloads) implements Function.Callback {
    @Override
    public Object invoke(TVMValue... args) {
      Overloads.Choice choice = overloads.choose(args, Fit.BY_TABLE);
      return choice.method().invoke(target, choice.values());
    }
  }

  private Callbacks() {}

  /** Whether the callback converts its arguments with {@link ArgumentCoercion}. */
  public static boolean takesOriginals(Function.Callback callback) {
    return callback instanceof Adapted || callback instanceof MethodOf;
  }

  public static boolean isLambda(Class<?> type) {
    return type.isSynthetic() && type.getName().contains("$$Lambda");
  }

  /** A short name for messages: a lambda goes by the class that it is written in. */
  public static String nameOf(Class<?> type) {
    String name = type.getName();
    return isLambda(type) ? "lambda in " + name.substring(0, name.indexOf("$$Lambda")) : name;
  }

  public static Function.Callback adapt(Object target) {
    return target instanceof Function.Callback callback
        ? callback
        : new Adapted(target, OPERATIONS.get(target.getClass()));
  }

  /** The Java object that a local function was made of; null for any other value. */
  public static Object wrappedBy(Object plain) {
    if (!(plain instanceof Function function) || !API.isLocal(function)) {
      return null;
    }
    return API.callback(function) instanceof Adapted adapted
        ? adapted.target
        : API.callback(function);
  }

  public static Function.Callback ofMethod(Object targetOrClass, String name, boolean isStatic) {
    Object target = isStatic ? new Members.Statics((Class<?>) targetOrClass) : targetOrClass;
    return new MethodOf(target, Members.methods(target, name));
  }

  /** None for a function that takes whatever it is given. */
  public static List<?> signatures(Object function) {
    Function.Callback callback = adapt(function);
    if (callback instanceof MethodOf method) {
      return method.overloads.signatures();
    }
    return callback instanceof Adapted adapted ? List.of(adapted.method.signature()) : List.of();
  }

  /** Whether a function that stood for this interface would have its result dropped. */
  static boolean returnsNothing(Class<?> type) {
    return type.isInterface()
        && Arrays.stream(type.getMethods())
            .filter(method -> Modifier.isAbstract(method.getModifiers()))
            .allMatch(method -> method.getReturnType() == void.class);
  }

  /** What an implementation of the interface must define, in a fixed order. */
  static List<Method> abstractMethods(Class<?> type) {
    Map<String, Method> methods = new TreeMap<>();
    for (Method method : type.getMethods()) {
      if (Modifier.isAbstract(method.getModifiers()) && !isOfObject(method)) {
        MethodType signature =
            MethodType.methodType(method.getReturnType(), method.getParameterTypes());
        methods.putIfAbsent(method.getName() + signature.descriptorString(), method);
      }
    }
    return List.copyOf(methods.values());
  }

  private static boolean isOfObject(Method method) {
    return Arrays.stream(Object.class.getMethods())
        .anyMatch(
            own ->
                own.getName().equals(method.getName())
                    && Arrays.equals(own.getParameterTypes(), method.getParameterTypes()));
  }

  static boolean isClose(Method method) {
    return method.getName().equals("close")
        && method.getParameterCount() == 0
        && method.getReturnType() == void.class;
  }

  /** Overloads of one name count once, as they all stand for one Python function. */
  static long countOperations(List<Method> methods) {
    return methods.stream()
        .filter(method -> !isClose(method))
        .map(Method::getName)
        .distinct()
        .count();
  }

  /** The class, then its superclasses and interfaces, nearest first. */
  public static Set<Class<?>> supertypes(Class<?> type) {
    Set<Class<?>> found = new LinkedHashSet<>();
    Deque<Class<?>> waiting = new ArrayDeque<>(List.of(type));
    while (!waiting.isEmpty()) {
      Class<?> next = waiting.remove();
      if (found.add(next)) {
        if (next.getSuperclass() != null) {
          waiting.add(next.getSuperclass());
        }
        waiting.addAll(Arrays.asList(next.getInterfaces()));
      }
    }
    return found;
  }

  private static Method operationOf(Class<?> type) {
    List<Class<?>> chosen = new ArrayList<>();
    for (Class<?> candidate : supertypes(type)) {
      if (isFunctional(candidate, isLambda(type))
          && chosen.stream().noneMatch(candidate::isAssignableFrom)) {
        chosen.add(candidate);
      }
    }
    List<Method> operations =
        chosen.stream().map(each -> abstractMethods(each).get(0)).distinct().toList();
    if (operations.size() != 1) {
      throw new IllegalArgumentException(
          "%s implements %s; pass a lambda or a method reference"
              .formatted(
                  type.getName(),
                  chosen.isEmpty()
                      ? "no functional interface"
                      : "several functional interfaces, " + chosen));
    }
    return operations.get(0);
  }

  /** Comparable, Iterable and their like have one method without being functions. */
  private static boolean isFunctional(Class<?> type, boolean ofLambda) {
    if (!type.isInterface()) {
      return false;
    }
    List<Method> methods = abstractMethods(type);
    return ofLambda
        ? !methods.isEmpty()
        : type.isAnnotationPresent(FunctionalInterface.class)
            || methods.size() == 1 && !type.getName().startsWith("java.");
  }
}
