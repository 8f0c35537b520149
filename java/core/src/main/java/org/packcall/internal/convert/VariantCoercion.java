package org.packcall.internal.convert;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.packcall.TypeKey;
import org.packcall.internal.wire.Mismatch;

/** To an interface that stands for a parent type: the value's type key picks the record. */
final class VariantCoercion implements Coercion {
  private final Class<?> type;
  private final List<Class<?>> variants = new ArrayList<>();
  private final Map<String, Class<?>> byKey = new LinkedHashMap<>();
  private volatile Boolean typed;

  VariantCoercion(Class<?> type) {
    this.type = type;
    addVariants(type);
  }

  static boolean suits(Class<?> type) {
    // The JDK seals interfaces of its own, which have nothing to do with records.
    return type.isInterface()
        && (type.isSealed() && !type.getName().startsWith("java.")
            || type.isAnnotationPresent(TypeKey.class));
  }

  private void addVariants(Class<?> candidate) {
    if (candidate.isRecord()) {
      if (byKey.put(RecordShape.typeKey(candidate), candidate) == null) {
        variants.add(candidate);
      }
    } else if (candidate.isSealed()) {
      Arrays.stream(candidate.getPermittedSubclasses()).forEach(this::addVariants);
    }
  }

  @Override
  public Object convert(Object plain) {
    if (plain == null || type.isInstance(plain)) {
      return plain;
    }
    String key = RecordCoercion.keyOf(plain);
    return Coercions.of(key != null ? withKey(key) : withFields(plain)).convert(plain);
  }

  private Class<?> withKey(String key) {
    Class<?> variant = byKey.containsKey(key) ? byKey.get(key) : RecordShape.seenWithKey(key);
    if (variant != null && type.isAssignableFrom(variant)) {
      return variant;
    }
    String className = key.substring(key.lastIndexOf('.') + 1);
    for (Class<?> candidate : variants) {
      if (candidate.getSimpleName().equals(className)) {
        return candidate;
      }
    }
    throw new Mismatch(
        "cannot cast %s to %s: none of its known records has that type key%s"
            .formatted(
                key,
                RecordShape.typeKey(type),
                type.isSealed()
                    ? "; they have " + byKey.keySet()
                    : "; convert to the record itself"));
  }

  /** A dict has no key, so exactly one record must have exactly its fields. */
  private Class<?> withFields(Object plain) {
    if (!(plain instanceof Map<?, ?> given)) {
      throw Descriptions.expected(type.getSimpleName(), Coercions.unwrap(plain));
    }
    List<Class<?>> fitting = new ArrayList<>();
    for (Class<?> variant : variants) {
      RecordShape shape = RecordShape.of(variant);
      if (given.keySet().equals(new HashSet<>(Arrays.asList(shape.names)))
          || given.keySet().equals(new HashSet<>(Arrays.asList(shape.snakeNames)))) {
        fitting.add(variant);
      }
    }
    if (fitting.size() != 1) {
      throw new Mismatch(
          "the fields %s fit %d records of %s; return a typed object, whose key tells which"
              .formatted(
                  Descriptions.preview(given.keySet().toString()),
                  fitting.size(),
                  type.getSimpleName()));
    }
    return fitting.get(0);
  }

  @Override
  public boolean isTyped() {
    if (typed == null) {
      typed = Coercions.isTyped(JavaType.of(type), new HashSet<>());
    }
    return typed;
  }

  @Override
  public boolean copiesHandle() {
    return true;
  }
}
