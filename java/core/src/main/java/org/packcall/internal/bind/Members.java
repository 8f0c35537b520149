package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.Enumeration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.BaseStream;
import java.util.stream.Collectors;
import org.packcall.TVMValue;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.PlainValues;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.util.PerClass;
import org.packcall.internal.wire.Mismatch;

/**
 * Java's half of java_objects.py: the methods, fields and elements of an object that Python holds.
 * Each answers with a null, a boolean, an object, or a pair of a type's name and a plain value.
 */
public final class Members {
  /** The types that mean something to Python's operators. */
  private static final List<Class<?>> PROTOCOLS =
      List.of(
          List.class,
          Map.class,
          Map.Entry.class,
          Collection.class,
          Iterable.class,
          Iterator.class,
          Enumeration.class,
          Comparable.class,
          AutoCloseable.class);

  private static final AtomicLong SERIALS = new AtomicLong();
  private static final PerClass<Members> OF =
      new PerClass<>() {
        @Override
        public Members compute(Class<?> type) {
          return new Members(type);
        }
      };

  private final String description;
  private final Map<String, Overloads> methods = new ConcurrentHashMap<>();

  private Members(Class<?> type) {
    String name = Objects.requireNonNullElse(type.getCanonicalName(), type.getTypeName());
    description =
        PROTOCOLS.stream()
            .filter(protocol -> protocol.isAssignableFrom(type))
            .map(protocol -> ";" + protocol.getSimpleName())
            .collect(Collectors.joining("", name + ";" + SERIALS.incrementAndGet(), ""));
  }

  /** The class's name, a number that tells it from its namesakes, and its protocols. */
  public static String describe(Class<?> type) {
    return OF.get(type).description;
  }

  static Overloads methods(Class<?> type, String name) {
    return OF.get(type).methods.computeIfAbsent(name, key -> new Overloads(type, name, false));
  }

  /** The names of the public methods, and those of the public fields. */
  public static List<List<String>> names(Class<?> type) {
    return List.of(
        Arrays.stream(type.getMethods()).map(Method::getName).distinct().toList(),
        type.isArray()
            ? List.of("length")
            : Arrays.stream(type.getFields()).map(Field::getName).toList());
  }

  public static Object invoke(Object target, String name, TVMValue[] args) {
    Overloads.Choice choice;
    try {
      choice = methods(target.getClass(), name).choose(args, Fit.AS_JPYPE);
    } catch (IllegalArgumentException refusal) {
      return List.of("TypeError", refusal.getMessage());
    }
    JavaMethod chosen = choice.method();
    return answer(chosen.invoke(target, choice.values()), chosen.method.getReturnType());
  }

  /** {@code key} is a field's name or, in an array, an index. */
  public static Object get(Object target, TVMValue key) throws ReflectiveOperationException {
    Class<?> element = target.getClass().getComponentType();
    if (element == null) {
      Field field = field(target, key);
      return answer(field.get(target), field.getType());
    }
    return API.plain(key) instanceof String
        ? answer(Array.getLength(target), int.class)
        : answer(Array.get(target, key.as(int.class)), element);
  }

  public static Object set(Object target, TVMValue key, TVMValue value)
      throws ReflectiveOperationException {
    Class<?> type = target.getClass();
    try {
      if (type.isArray() && !(API.plain(key) instanceof String)) {
        Array.set(target, key.as(int.class), convert(value, JavaType.of(type).argument(0)));
        return null;
      }
      Field field = type.isArray() ? null : field(target, key);
      if (field == null || Modifier.isFinal(field.getModifiers())) {
        return List.of("AttributeError", type.getTypeName() + "." + key + " is final");
      }
      field.set(target, convert(value, JavaType.of(type).member(field.getGenericType())));
      return null;
    } catch (Mismatch mismatch) {
      return List.of("TypeError", mismatch.in(key.toString()).getMessage());
    }
  }

  private static Field field(Object target, TVMValue name) throws NoSuchFieldException {
    Field field = target.getClass().getField(name.asString());
    field.trySetAccessible();
    return field;
  }

  private static Object convert(TVMValue value, JavaType type) {
    return API.convert(value, new ArgumentCoercion(type));
  }

  /** Anything but a scalar stays an object, as in JPype: a copy would not show later changes. */
  private static Object answer(Object value, Class<?> declared) {
    if (value == null || value instanceof Boolean) {
      return value;
    }
    Object plain =
        value instanceof Number || value instanceof Character ? PlainValues.unwrap(value) : value;
    if (plain instanceof Long || plain instanceof Double || plain instanceof String) {
      return List.of((declared.isPrimitive() ? declared : value.getClass()).getSimpleName(), plain);
    }
    // packcall gives JPype's streams and futures the plain values that these have.
    boolean crossesAsItself =
        value instanceof Throwable
            || value instanceof BaseStream
            || value instanceof CompletionStage;
    return crossesAsItself ? value : new ValueWriter.AsObject(value);
  }
}
