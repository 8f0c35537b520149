package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.invoke.MethodHandle;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.Enumeration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.BaseStream;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.Original;
import org.packcall.internal.convert.PlainValues;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.util.PerClass;
import org.packcall.internal.wire.Mismatch;

/**
 * Java's half of java_objects.py: the methods, fields and elements of an object that Python holds.
 * Each answers with a null, a boolean, an object, or a pair of a label and a value.
 */
public final class Members {
  /** Stands for a class, whose members are its constructors and its static ones. */
  public record Statics(Class<?> type) {}

  /** Ends the description of an object whose members give plain values. */
  public static final String PLAIN = ";Plain";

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
  private final Map<String, Overloads> ofObjects = new ConcurrentHashMap<>();
  private final Map<String, Overloads> ofClass = new ConcurrentHashMap<>();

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

  /** For a class or its name: a handle to its {@link Statics}, and the Class; null if not found. */
  public static List<?> staticsOf(TVMValue classOrName, Stream<ClassLoader> loaders) {
    Object given = Original.objectOf(API.plain(classOrName));
    Class<?> type =
        given instanceof Class<?> known
            ? known
            : loaders
                .<Class<?>>map(loader -> find((String) given, loader))
                .filter(Objects::nonNull)
                .reduce(Members::same)
                .orElse(null);
    return type == null
        ? null
        : List.of(
            new ValueWriter.Token(new Statics(type)),
            new ValueWriter.AsObject(type),
            type.getName(),
            Throwable.class.isAssignableFrom(type) ? lineageOf(type) : "");
  }

  /** The names of a class and its superclasses, by which Python's {@code except} goes. */
  public static String lineageOf(Class<?> type) {
    StringBuilder names = new StringBuilder(type.getName());
    while ((type = type.getSuperclass()) != Object.class) {
      names.append(' ').append(type.getName());
    }
    return names.toString();
  }

  private static Class<?> same(Class<?> one, Class<?> other) {
    if (one != other) {
      throw new IllegalStateException(
          "several class loaders have a " + one.getName() + "; give the Class, not its name");
    }
    return one;
  }

  /** A nested class may be named as in source, with a dot. */
  private static Class<?> find(String name, ClassLoader loader) {
    try {
      return Class.forName(name, true, loader);
    } catch (ClassNotFoundException absent) {
      int dot = name.lastIndexOf('.');
      return dot < 0 || name.length() > 1000
          ? null
          : find(name.substring(0, dot) + '$' + name.substring(dot + 1), loader);
    }
  }

  private static Class<?> typeOf(Object target) {
    return target instanceof Statics statics ? statics.type : target.getClass();
  }

  static Overloads methods(Object target, String name) {
    Class<?> type = typeOf(target);
    boolean isClass = target instanceof Statics;
    if (!isClass && name.equals(Overloads.CONSTRUCTOR)) {
      throw new UnfitArguments("only a class has constructors", null);
    }
    return (isClass ? OF.get(type).ofClass : OF.get(type).ofObjects)
        .computeIfAbsent(name, key -> Overloads.of(type, name, isClass));
  }

  /** The names of the public methods, and those of the public fields and nested classes. */
  public static List<List<String>> names(Object target) {
    Class<?> type = typeOf(target);
    boolean isClass = target instanceof Statics;
    Stream<String> fields =
        Arrays.stream(type.getFields())
            .filter(field -> !isClass || Modifier.isStatic(field.getModifiers()))
            .map(Field::getName);
    Stream<String> others =
        isClass
            ? Arrays.stream(type.getClasses()).map(Class::getSimpleName)
            : Stream.ofNullable(type.isArray() ? "length" : null);
    return List.of(
        Arrays.stream(type.getMethods()).map(Method::getName).distinct().toList(),
        Stream.concat(fields, others).toList());
  }

  public static List<?> signatures(Object target, String name) {
    try {
      return methods(target, name).signatures();
    } catch (UnfitArguments none) {
      return List.of();
    }
  }

  /** With {@code asObject}, a result stays in Java even if the table has a row for it. */
  public static Object invoke(
      Object target, String name, TVMValue[] args, boolean isPlain, boolean asObject) {
    Overloads.Choice choice;
    try {
      choice = methods(target, name).choose(args, isPlain ? Fit.BY_TABLE : Fit.AS_JPYPE);
    } catch (IllegalArgumentException refusal) {
      return List.of("TypeError", refusal.getMessage());
    }
    if (isPlain && (target instanceof Map || target instanceof Collection)) {
      narrowToKeys(target, name, choice);
    }
    Object result = choice.method().invoke(target, choice.values());
    if (!isPlain) {
      return answer(result, choice.method().returned());
    }
    // A builder's method returns the builder, which may be a list or a map too.
    boolean stays = asObject || result == target && !(result instanceof Enum);
    boolean isValue = result == null || result instanceof Throwable || result instanceof String;
    return stays && !isValue ? new ValueWriter.AsObject(result) : plainAnswer(result);
  }

  /** A Python int is a Long, which equals none of the Integers that a map or collection has. */
  private static void narrowToKeys(Object target, String name, Overloads.Choice choice) {
    int place = target instanceof Map ? 0 : choice.values().length - 1;
    if (choice.values().length == 0
        || name.equals("containsValue")
        || choice.method().types[place] != Object.class
        || !(choice.values()[place] instanceof Long number)) {
      return;
    }
    Collection<?> keys = target instanceof Map<?, ?> map ? map.keySet() : (Collection<?>) target;
    Iterator<?> each = keys.iterator();
    Object first = each.hasNext() ? each.next() : null;
    if (first instanceof Integer && number == number.intValue()) {
      choice.values()[place] = number.intValue();
    } else if (first instanceof Short && number == number.shortValue()) {
      choice.values()[place] = number.shortValue();
    } else if (first instanceof Byte && number == number.byteValue()) {
      choice.values()[place] = number.byteValue();
    }
  }

  /** {@code key} is the name of a field or a nested class or, in an array, an index. */
  public static Object get(Object target, TVMValue key, boolean isPlain)
      throws ReflectiveOperationException {
    Class<?> element = target.getClass().getComponentType();
    if (element != null) {
      return API.plain(key) instanceof String
          ? answer(Array.getLength(target), int.class)
          : answer(Array.get(target, key.as(int.class)), element);
    }
    try {
      Field field = field(target, key);
      Object value = access(target, field);
      return isPlain ? plainAnswer(value) : answer(value, field.getType());
    } catch (NoSuchFieldException absent) {
      return Arrays.stream(typeOf(target).getClasses())
          .filter(nested -> nested.getSimpleName().equals(key.asString()))
          .map(nested -> List.of("class", nested))
          .findFirst()
          .orElseThrow(() -> absent);
    }
  }

  public static Object set(Object target, TVMValue key, TVMValue value)
      throws ReflectiveOperationException {
    Class<?> type = typeOf(target);
    try {
      if (type.isArray() && !(API.plain(key) instanceof String)) {
        Array.set(target, key.as(int.class), convert(value, JavaType.of(type).argument(0)));
        return null;
      }
      Field field = type.isArray() ? null : field(target, key);
      if (field == null || Modifier.isFinal(field.getModifiers())) {
        return List.of("AttributeError", type.getTypeName() + "." + key + " is final");
      }
      access(target, field, convert(value, JavaType.of(type).member(field.getGenericType())));
      return null;
    } catch (Mismatch mismatch) {
      return List.of("TypeError", mismatch.in(key.toString()).getMessage());
    }
  }

  private static Field field(Object target, TVMValue name) throws NoSuchFieldException {
    return typeOf(target).getField(name.asString());
  }

  /** Gets the field or, given a value, sets it. */
  private static Object access(Object target, Field field, Object... value) {
    MethodHandle handle = PublicMembers.accessor(typeOf(target), field, value.length > 0);
    try {
      return (Modifier.isStatic(field.getModifiers()) ? handle : handle.bindTo(target))
          .invokeWithArguments(value);
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }

  private static Object convert(TVMValue value, JavaType type) {
    return API.convert(value, new ArgumentCoercion(type));
  }

  /** An enum constant is its name, and brings the object along for parameters that need it. */
  private static Object plainAnswer(Object value) {
    if (value instanceof Set<?> set) { // as keys, so that they still line up with a map's values
      Map<Object, Object> ordered = new LinkedHashMap<>();
      set.forEach(item -> ordered.put(item, null));
      return List.of("set", ordered);
    }
    return value instanceof Enum<?> constant
        ? List.of("constant", List.of(constant, new ValueWriter.AsObject(constant)))
        : Arrays.asList("value", value);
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
