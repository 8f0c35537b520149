package org.packcall.internal.convert;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.packcall.internal.wire.Mismatch;

/** One way to build a bean: a constructor or a builder, and then setters. */
final class BeanFactory {
  private interface Step {
    Object apply(Object target, Object value) throws ReflectiveOperationException;
  }

  /** The constructor's, and then those of the steps. */
  final List<Property> properties = new ArrayList<>();

  private final Class<?> type;

  /** A constructor, or the static method that gives a builder. */
  private final Executable start;

  private final List<Step> steps = new ArrayList<>();

  /** Null unless there is a builder. */
  private Method finish;

  /** The constructor's parameters that were matched to fields by nothing but their order. */
  private final List<Integer> presumed = new ArrayList<>();

  private BeanFactory(Class<?> type, Executable start) {
    this.type = type;
    this.start = start;
    start.trySetAccessible();
  }

  /** The way that sets the most properties; among equals, the first. */
  static BeanFactory best(
      Class<?> type, Map<String, Property> readable, Map<String, java.lang.reflect.Field> fields) {
    List<BeanFactory> ways = new ArrayList<>();
    Constructor<?>[] constructors =
        Modifier.isAbstract(type.getModifiers())
            ? new Constructor<?>[0]
            : type.getDeclaredConstructors();
    Arrays.sort(
        constructors,
        Comparator.<Constructor<?>>comparingInt(Constructor::getParameterCount)
            .thenComparing(Constructor::toString));
    for (Constructor<?> constructor : constructors) {
      BeanFactory way = new BeanFactory(type, constructor);
      if (!Modifier.isPrivate(constructor.getModifiers())
          && !constructor.isSynthetic()
          && way.matchParameters(readable, fields)) {
        way.addSetters(type, readable, fields);
        ways.add(way);
      }
    }
    for (Method method : type.getMethods()) {
      if (method.getName().matches("builder|newBuilder")
          && method.getParameterCount() == 0
          && Modifier.isStatic(method.getModifiers())) {
        BeanFactory way = new BeanFactory(type, method);
        way.finish = find(method.getReturnType(), List.of("build"), null);
        if (way.finish != null && way.finish.getReturnType().isAssignableFrom(type)) {
          way.addSetters(method.getReturnType(), readable, Map.of());
          ways.add(Math.min(1, ways.size()), way);
        }
      }
    }
    return ways.stream()
        .filter(way -> !way.properties.isEmpty())
        .max(Comparator.comparingInt(way -> way.properties.size()))
        .orElseThrow(
            () ->
                new Mismatch(
                    "cannot build a %s; give it setters and a constructor of no arguments, a builder(), a constructor of all its fields, or a converter"
                        .formatted(type.getSimpleName())));
  }

  private boolean matchParameters(
      Map<String, Property> readable, Map<String, java.lang.reflect.Field> fields) {
    Parameter[] parameters = start.getParameters();
    List<String> declared = declaredNames();
    List<String> unused = new ArrayList<>(fields.keySet());
    for (int i = 0; i < parameters.length; i++) {
      Type wanted = parameters[i].getParameterizedType();
      Predicate<String> isAlike = name -> fields.get(name).getGenericType().equals(wanted);
      String name =
          declared != null
              ? declared.get(i)
              : unused.stream().filter(isAlike).findFirst().orElse(null);
      if (!readable.containsKey(name)) {
        return false;
      }
      unused.remove(name);
      if (declared == null && fields.keySet().stream().filter(isAlike).count() > 1) {
        presumed.add(i);
      }
      add(readable.get(name), wanted);
    }
    return true;
  }

  /** Null if the class file has none. */
  private List<String> declaredNames() {
    for (java.lang.annotation.Annotation note : start.getAnnotations()) {
      if (note.annotationType().getName().equals("java.beans.ConstructorProperties")) {
        try {
          List<String> names =
              List.of((String[]) note.annotationType().getMethod("value").invoke(note));
          return names.size() == start.getParameterCount() ? names : null;
        } catch (ReflectiveOperationException impossible) {
          throw new AssertionError(impossible);
        }
      }
    }
    List<Parameter> parameters = List.of(start.getParameters());
    return parameters.stream().allMatch(Parameter::isNamePresent)
        ? parameters.stream().map(Parameter::getName).toList()
        : null;
  }

  private void add(Property read, Type written) {
    properties.add(new Property(read.name(), read.snakeName(), written, read.getter()));
  }

  private void addSetters(
      Class<?> owner, Map<String, Property> readable, Map<String, java.lang.reflect.Field> fields) {
    List<String> taken = properties.stream().map(Property::name).toList();
    readable.forEach(
        (name, property) -> {
          if (taken.contains(property.name())) {
            return;
          }
          String bare = name.replaceFirst("^is(?=\\p{Lu})", "");
          List<String> names =
              List.of("set" + name, "set" + bare, name, finish == null ? name : "with" + name);
          Method setter = find(owner, names, property);
          java.lang.reflect.Field field = fields.get(name);
          if (setter != null) {
            add(
                property,
                finish == null ? setter.getGenericParameterTypes()[0] : typeFor(setter, property));
            // A builder may give a changed copy of itself.
            steps.add(
                (target, value) -> {
                  Object next = setter.invoke(target, value);
                  return owner.isInstance(next) ? next : target;
                });
          } else if (field != null
              && Modifier.isPublic(field.getModifiers())
              && !Modifier.isFinal(field.getModifiers())) {
            add(property, field.getGenericType());
            steps.add(
                (target, value) -> {
                  field.trySetAccessible();
                  field.set(target, value);
                  return target;
                });
          }
        });
  }

  /**
   * A builder's type variables are not the bean's, so the getter's type is better where it fits.
   */
  private static Type typeFor(Method setter, Property property) {
    return setter.getParameterTypes()[0].isAssignableFrom(JavaType.of(property.type()).raw())
        ? property.type()
        : setter.getGenericParameterTypes()[0];
  }

  /** With a property, a method of one parameter, best of its type; else one of none. Or null. */
  private static Method find(Class<?> owner, List<String> names, Property property) {
    Class<?> wanted = property == null ? null : JavaType.of(property.type()).raw();
    Method found =
        Arrays.stream(owner.getMethods())
            .filter(
                method ->
                    method.getParameterCount() == (wanted == null ? 0 : 1)
                        && !Modifier.isStatic(method.getModifiers()))
            .filter(method -> names.stream().anyMatch(method.getName()::equalsIgnoreCase))
            .min(
                Comparator.comparing(
                        (Method method) ->
                            wanted != null && method.getParameterTypes()[0] != wanted)
                    .thenComparing(Method::isBridge)
                    .thenComparing(Method::toString))
            .orElse(null);
    if (found != null) {
      found.trySetAccessible();
    }
    return found;
  }

  Object build(Object[] values) {
    int count = start.getParameterCount();
    try {
      Object made =
          start instanceof Constructor<?> constructor
              ? constructor.newInstance(Arrays.copyOf(values, count))
              : ((Method) start).invoke(null);
      checkPresumed(made, values);
      for (int i = 0; i < steps.size(); i++) {
        made = steps.get(i).apply(made, values[count + i]);
      }
      return finish == null ? made : finish.invoke(made);
    } catch (InvocationTargetException thrown) {
      if (thrown.getCause() instanceof Error error) {
        throw error;
      }
      throw new Mismatch(
          "building a " + type.getSimpleName() + " threw " + thrown.getCause(), thrown.getCause());
    } catch (ReflectiveOperationException closed) {
      throw new Mismatch(
          "cannot reach " + type.getName() + "; open its package to org.packcall", closed);
    }
  }

  private void checkPresumed(Object made, Object[] values) {
    for (int index : presumed) {
      if (!Objects.deepEquals(properties.get(index).of(made), values[index])) {
        throw new Mismatch(
            "cannot tell which parameter of %s's constructor is '%s'; compile it with -parameters, or add @ConstructorProperties"
                .formatted(type.getSimpleName(), properties.get(index).name()));
      }
    }
  }
}
