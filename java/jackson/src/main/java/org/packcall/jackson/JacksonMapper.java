package org.packcall.jackson;

import com.fasterxml.jackson.annotation.JacksonAnnotation;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.AnnotatedMember;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.packcall.TVMValue;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.Mapper;
import org.packcall.internal.convert.Property;
import org.packcall.internal.convert.RecordShape;
import org.packcall.internal.convert.Shape;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** Converts by an ObjectMapper, with no text between. */
final class JacksonMapper extends Mapper {
  private final ObjectMapper mapper;

  /** For each class, its properties by their names, and by those in snake_case. */
  private final Map<com.fasterxml.jackson.databind.JavaType, Map<String, BeanPropertyDefinition>>
      settable = new ConcurrentHashMap<>();

  private final Map<Class<?>, Optional<Shape>> shapes = new ConcurrentHashMap<>();
  private final Map<Class<?>, Boolean> claimed = new ConcurrentHashMap<>();

  /** For a table's columns. */
  private record Readable(List<Property> readable) implements Shape {
    @Override
    public List<Property> writable() {
      throw new AssertionError("the mapper builds its own");
    }

    @Override
    public Object construct(Object[] values) {
      throw new AssertionError("the mapper builds its own");
    }
  }

  JacksonMapper(ObjectMapper given) {
    mapper = given.copy();
  }

  @Override
  protected boolean claims(Class<?> type) {
    return JsonNode.class.isAssignableFrom(type)
        || type.isRecord() && claimed.computeIfAbsent(type, this::isAnnotated);
  }

  private boolean isAnnotated(Class<?> record) {
    return mapper.findMixInClassFor(record) != null
        || Stream.of(
                new AnnotatedElement[] {record},
                record.getDeclaredFields(),
                record.getDeclaredMethods(),
                record.getDeclaredConstructors())
            .flatMap(Stream::of)
            .flatMap(element -> Stream.of(element.getAnnotations()))
            .anyMatch(note -> note.annotationType().isAnnotationPresent(JacksonAnnotation.class));
  }

  @Override
  protected Object toPlain(Object value) {
    return convert(value, mapper.constructType(Object.class));
  }

  @Override
  protected Object fromPlain(Object plain, JavaType type) {
    com.fasterxml.jackson.databind.JavaType target = typeOf(type);
    return convert(prepared(plain, target, 0), target);
  }

  private Object convert(Object value, com.fasterxml.jackson.databind.JavaType target) {
    try {
      return mapper.convertValue(value, target);
    } catch (IllegalArgumentException refusal) {
      String reason = String.valueOf(refusal.getMessage()).lines().findFirst().orElse("");
      throw new Mismatch(
          "Jackson: " + reason.substring(0, Math.min(reason.length(), 500)), refusal);
    }
  }

  private com.fasterxml.jackson.databind.JavaType typeOf(JavaType type) {
    if (type.raw().isArray() || type.arguments().isEmpty()) {
      return mapper.constructType(type.raw());
    }
    return mapper
        .getTypeFactory()
        .constructParametricType(
            type.raw(),
            type.arguments().stream()
                .map(this::typeOf)
                .toArray(com.fasterxml.jackson.databind.JavaType[]::new));
  }

  /** With the names that the mapper knows for Python's snake_case ones, and lists for tensors. */
  private Object prepared(Object plain, com.fasterxml.jackson.databind.JavaType target, int depth) {
    com.fasterxml.jackson.databind.JavaType inner =
        target.getContentType() != null
            ? target.getContentType()
            : mapper.constructType(Object.class);
    if (depth > Wire.MAX_NESTING) {
      throw new Mismatch("this value contains itself, or nests too deep");
    } else if (plain instanceof TVMValue handle) {
      return prepared(handle.asList(Object.class), target, depth + 1);
    } else if (target.isReferenceType()) {
      return prepared(plain, inner, depth + 1);
    } else if (plain instanceof Collection<?> items) {
      return items.stream().map(item -> prepared(item, inner, depth + 1)).toList();
    } else if (plain instanceof Map<?, ?> given) {
      Map<String, BeanPropertyDefinition> known =
          settable.computeIfAbsent(target, this::settableOf);
      Map<Object, Object> renamed = new LinkedHashMap<>();
      given.forEach(
          (name, value) -> {
            BeanPropertyDefinition property = name instanceof String ? known.get(name) : null;
            boolean isRenamed = property != null && !given.containsKey(property.getName());
            renamed.put(
                isRenamed ? property.getName() : name,
                prepared(value, property == null ? inner : property.getPrimaryType(), depth + 1));
          });
      return renamed;
    }
    return plain;
  }

  private Map<String, BeanPropertyDefinition> settableOf(
      com.fasterxml.jackson.databind.JavaType type) {
    Map<String, BeanPropertyDefinition> known = new HashMap<>();
    if (!type.isContainerType()
        && !type.isJavaLangObject()
        && !type.isTypeOrSubTypeOf(JsonNode.class)) {
      for (BeanPropertyDefinition property :
          mapper.getDeserializationConfig().introspect(type).findProperties()) {
        known.putIfAbsent(RecordShape.snakeCase(property.getName()), property);
        known.put(property.getName(), property);
      }
    }
    return known;
  }

  @Override
  protected Shape shapeOf(Class<?> type) {
    return shapes.computeIfAbsent(type, this::findShape).orElse(null);
  }

  /** The serializer's properties, as only those are without all that the mapper ignores. */
  private Optional<Shape> findShape(Class<?> type) {
    List<Property> properties = new ArrayList<>();
    try {
      mapper
          .getSerializerProviderInstance()
          .findValueSerializer(type)
          .properties()
          .forEachRemaining(
              written -> {
                AnnotatedMember member = written.getMember();
                Type declared =
                    member.getAnnotated() instanceof Method getter
                        ? getter.getGenericReturnType()
                        : member.getAnnotated() instanceof java.lang.reflect.Field field
                            ? field.getGenericType()
                            : member.getRawType();
                properties.add(
                    new Property(
                        written.getName(),
                        RecordShape.snakeCase(written.getName()),
                        declared,
                        member::getValue));
              });
    } catch (com.fasterxml.jackson.databind.JsonMappingException refusal) {
      throw new Mismatch("Jackson: " + refusal.getOriginalMessage(), refusal);
    }
    return properties.isEmpty() ? Optional.empty() : Optional.of(new Readable(properties));
  }
}
