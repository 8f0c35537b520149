package org.packcall.internal.convert;

import java.io.InputStream;
import java.io.OutputStream;
import java.lang.invoke.MethodHandle;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.packcall.PythonName;
import org.packcall.TVMValue;
import org.packcall.Table;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.bind.PublicMembers;
import org.packcall.internal.util.Loaders;
import org.packcall.internal.util.PerClass;
import org.packcall.internal.wire.Mismatch;

/** A class of the application's that has getters or public fields. */
final class BeanShape implements Shape {
  private static final PerClass<BeanShape> SHAPES =
      new PerClass<>() {
        @Override
        public BeanShape compute(Class<?> type) {
          BeanShape shape = mayBe(type) ? new BeanShape(type) : null;
          return shape == null || shape.readable.isEmpty() ? null : shape;
        }
      };

  private final Class<?> type;

  /** Of the superclasses first. */
  private final Map<String, java.lang.reflect.Field> fields = new LinkedHashMap<>();

  /** By their Java names, in the order of their fields. */
  private final Map<String, Property> readable = new LinkedHashMap<>();

  private final List<Property> properties;
  private volatile BeanFactory factory;

  /** Null if the class is no bean. */
  static BeanShape of(Class<?> type) {
    return SHAPES.get(type);
  }

  /** A protobuf message has getters too, but those of its lists have other names than theirs. */
  static boolean mayBe(Class<?> type) {
    return !Loaders.isOfJdk(type)
        && !(type.isArray() || type.isRecord() || type.isSynthetic() || type.isInterface())
        && Stream.of(
                Enum.class,
                Iterable.class,
                Map.class,
                Throwable.class,
                TVMValue.class,
                Table.class,
                InputStream.class,
                OutputStream.class)
            .noneMatch(kind -> kind.isAssignableFrom(type))
        && Callbacks.supertypes(type).stream()
            .noneMatch(each -> each.getName().equals("com.google.protobuf.MessageLite"));
  }

  private BeanShape(Class<?> type) {
    this.type = type;
    addFields(type);
    Map<String, Method> getters = new TreeMap<>();
    for (Method method : type.getMethods()) {
      String name = propertyOf(method);
      if (name != null) {
        getters.merge(name, method, (one, other) -> one.isBridge() ? other : one);
      }
    }
    for (java.lang.reflect.Field field : fields.values()) {
      if (getters.containsKey(field.getName())) {
        add(field.getName(), getters.remove(field.getName()));
      } else if (Modifier.isPublic(field.getModifiers())) {
        MethodHandle getter = PublicMembers.accessor(type, field, false);
        readable.put(
            field.getName(),
            Property.of(
                field.getName(),
                field.getAnnotation(PythonName.class),
                field.getGenericType(),
                getter));
      }
    }
    getters.forEach(this::add);
    properties = List.copyOf(readable.values());
  }

  private void addFields(Class<?> owner) {
    if (owner != null && owner != Object.class) {
      addFields(owner.getSuperclass());
      for (java.lang.reflect.Field field : owner.getDeclaredFields()) {
        if (!field.isSynthetic()
            && (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0) {
          fields.put(field.getName(), field);
        }
      }
    }
  }

  /** Null if the method is no getter. */
  private String propertyOf(Method method) {
    String name = method.getName();
    Class<?> returned = method.getReturnType();
    if (Modifier.isStatic(method.getModifiers())
        || method.getParameterCount() > 0
        || returned == void.class
        || method.getDeclaringClass() == Object.class) {
      return null;
    } else if (fields.containsKey(name)) { // as Kotlin's isActive, and fluent accessors
      return name;
    }
    boolean isFlag =
        ArgumentCoercion.boxOf(returned) == Boolean.class && name.matches("is\\p{Lu}.*");
    if (!isFlag && !name.matches("get\\p{Lu}.*")) {
      return null;
    }
    String rest = name.substring(isFlag ? 2 : 3);
    String lowered = Character.toLowerCase(rest.charAt(0)) + rest.substring(1);
    return fields.containsKey(lowered)
        ? lowered
        : fields.keySet().stream()
            .filter(rest::equalsIgnoreCase)
            .findFirst()
            .orElse(rest.matches(".\\p{Lu}.*") ? rest : lowered);
  }

  private void add(String name, Method getter) {
    PythonName given = getter.getAnnotation(PythonName.class);
    if (given == null && fields.containsKey(name)) {
      given = fields.get(name).getAnnotation(PythonName.class);
    }
    readable.put(
        name,
        Property.of(
            name, given, getter.getGenericReturnType(), PublicMembers.invoker(type, getter)));
  }

  @Override
  public List<Property> readable() {
    return properties;
  }

  private BeanFactory factory() {
    if (factory == null) {
      factory = BeanFactory.best(type, readable, fields);
    }
    return factory;
  }

  @Override
  public List<Property> writable() {
    return factory().properties;
  }

  @Override
  public Object construct(Object[] values) {
    return factory().build(values);
  }

  @Override
  public void checkWritable(Predicate<String> isGiven) {
    List<String> settable = writable().stream().map(Property::name).toList();
    readable.forEach(
        (name, property) -> {
          if (fields.containsKey(name)
              && !settable.contains(property.name())
              && (isGiven.test(property.name()) || isGiven.test(property.snakeName()))) {
            throw new Mismatch(
                "%s has no way to set '%s', so its value would be lost; add a setter, or leave it out"
                    .formatted(type.getSimpleName(), name));
          }
        });
  }
}
