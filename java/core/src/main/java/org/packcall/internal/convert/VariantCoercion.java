package org.packcall.internal.convert;

import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.packcall.TypeKey;
import org.packcall.internal.wire.Mismatch;

/**
 * To an interface that stands for a parent type. The value's type key or class name picks the
 * record or enum; a value with neither must fit exactly one.
 */
final class VariantCoercion implements Coercion {
  private final JavaType type;
  private final Map<Class<?>, JavaType> variants = new LinkedHashMap<>();

  /** By the type keys of the Python classes that have come so far. */
  private final Map<List<String>, Coercion> chosen = new ConcurrentHashMap<>();

  private volatile Boolean typed;

  VariantCoercion(JavaType type) {
    this.type = type;
    addVariants(type);
  }

  static boolean suits(Class<?> type) {
    // The JDK seals interfaces of its own, which have nothing to do with records.
    return type.isInterface()
        && (type.isSealed() && !type.getName().startsWith("java.")
            || type.isAnnotationPresent(TypeKey.class));
  }

  private void addVariants(JavaType candidate) {
    Class<?> raw = candidate.raw();
    if (raw.isRecord() || raw.isEnum()) {
      variants.putIfAbsent(raw, candidate);
    } else if (raw.isSealed()) {
      for (Class<?> permitted : raw.getPermittedSubclasses()) {
        addVariants(under(candidate, permitted));
      }
    }
  }

  /** {@code Ok<Item>} for the {@code Ok<T>} that implements a wanted {@code Result<Item>}. */
  private static JavaType under(JavaType parent, Class<?> child) {
    List<Type> passed = List.of();
    for (Type each : child.getGenericInterfaces()) {
      if (each instanceof ParameterizedType generic && generic.getRawType() == parent.raw()) {
        passed = List.of(generic.getActualTypeArguments());
      }
    }
    List<JavaType> arguments = new ArrayList<>();
    for (Type variable : child.getTypeParameters()) {
      int index = passed.indexOf(variable);
      boolean isGiven = index >= 0 && index < parent.arguments().size();
      arguments.add(isGiven ? parent.argument(index) : JavaType.of(variable));
    }
    return new JavaType(child, arguments);
  }

  @Override
  public Object convert(Object plain) {
    if (plain == null || type.raw().isInstance(plain)) {
      return plain;
    }
    List<String> keys = keysOf(plain);
    if (keys == null) {
      return Coercions.of(variants.get(byFit(plain))).convert(plain);
    }
    Coercion coercion = chosen.get(keys);
    if (coercion == null) {
      Class<?> variant = byKey(keys);
      coercion = Coercions.of(variants.getOrDefault(variant, JavaType.of(variant)));
      if (variants.containsKey(variant) && chosen.size() < 256) {
        chosen.put(keys, coercion);
      }
    }
    return coercion.convert(plain);
  }

  /** The key of the value's class, then those of its typed ancestors; null if it has no class. */
  private static List<String> keysOf(Object plain) {
    if (plain instanceof RecordValue record) {
      return record.schema.typeKeys();
    }
    if (plain instanceof TupleValue tuple) {
      return tuple.schema.typeKeys();
    }
    String key =
        plain instanceof ValueReader.Member member ? member.typeKey() : RecordCoercion.keyOf(plain);
    return key == null ? null : List.of(key);
  }

  private Class<?> byKey(List<String> keys) {
    for (String key : keys) {
      int best = variants.keySet().stream().mapToInt(v -> likeness(key, v)).max().orElse(0);
      Class<?> seen = RecordShape.seenWithKey(key);
      if (best < Integer.MAX_VALUE && seen != null && type.raw().isAssignableFrom(seen)) {
        return seen;
      }
      if (best > 0) {
        return onlyOne(
            variants.keySet().stream().filter(variant -> likeness(key, variant) == best).toList(),
            "the name " + key + " fits");
      }
    }
    throw new Mismatch(
        "cannot cast %s to %s: none of its known records has that type key%s"
            .formatted(
                keys.get(0),
                RecordShape.typeKey(type.raw()),
                type.raw().isSealed()
                    ? "; they have " + variants.keySet().stream().map(RecordShape::typeKey).toList()
                    : "; convert to the record itself"));
  }

  /** How many trailing parts the two names share. The twin of likeness in unions.py. */
  private static int likeness(String key, Class<?> variant) {
    if (key.equals(RecordShape.typeKey(variant))) {
      return Integer.MAX_VALUE;
    }
    String[] python = key.split("\\[")[0].split("\\.");
    String[] java = variant.getName().split("[.$]\\d*"); // local classes are numbered
    int shared = 0;
    while (shared < Math.min(python.length, java.length)
        && python[python.length - 1 - shared].equals(java[java.length - 1 - shared])) {
      shared++;
    }
    return shared;
  }

  /** A dict must have exactly a record's fields, and a string must name an enum's constant. */
  private Class<?> byFit(Object plain) {
    if (plain instanceof Map<?, ?> given) {
      return onlyOne(
          variants.keySet().stream().filter(variant -> hasFields(variant, given.keySet())).toList(),
          "the fields " + Descriptions.preview(given.keySet().toString()) + " fit");
    }
    if (plain instanceof String name && variants.keySet().stream().anyMatch(Class::isEnum)) {
      return onlyOne(
          variants.keySet().stream().filter(variant -> hasConstant(variant, name)).toList(),
          "'" + Descriptions.preview(name) + "' fits");
    }
    throw Descriptions.expected(type.raw().getSimpleName(), plain);
  }

  private static boolean hasFields(Class<?> variant, Set<?> names) {
    return variant.isRecord()
        && (names.equals(new HashSet<>(Arrays.asList(RecordShape.of(variant).names)))
            || names.equals(new HashSet<>(Arrays.asList(RecordShape.of(variant).snakeNames))));
  }

  private static boolean hasConstant(Class<?> variant, String name) {
    return variant.isEnum()
        && Arrays.stream(variant.getEnumConstants())
            .anyMatch(constant -> ((Enum<?>) constant).name().equalsIgnoreCase(name));
  }

  private Class<?> onlyOne(List<Class<?>> fitting, String what) {
    if (fitting.size() != 1) {
      throw new Mismatch(
          "%s %d records or enums of %s; return a typed object, whose key tells which"
              .formatted(what, fitting.size(), type.raw().getSimpleName()));
    }
    return fitting.get(0);
  }

  @Override
  public boolean isTyped() {
    if (typed == null) {
      typed = Coercions.isTyped(type, new HashSet<>());
    }
    return typed;
  }

  @Override
  public boolean copiesHandle() {
    return true;
  }
}
