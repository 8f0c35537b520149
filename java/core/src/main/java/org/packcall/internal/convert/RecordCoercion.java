package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.packcall.ObjectRef;
import org.packcall.TypeKey;
import org.packcall.internal.Failures;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** To a record, from a dataclass, a dict, a tuple, or the fields of any other object. */
final class RecordCoercion implements Coercion {
  // A method handle takes 255 words at most, and the JIT gives up long before that.
  private static final int MAX_IN_ORDER_FIELDS = 64;

  private final JavaType type;
  private final RecordShape shape;

  /** Null if any key will do. */
  private final String requiredKey;

  /** Made at first use, as a record may contain its own type. */
  private volatile Coercion[] fields;

  private volatile Boolean typed;

  /** For the Python class that came last. */
  private volatile Places places;

  /** Made at first use. */
  private volatile MethodHandle inOrderReader;

  /**
   * Where each component is among a Python class's fields, or -1. {@code inOrder}: the class is
   * accepted, and has just these fields in this order.
   */
  private record Places(RecordValue.Schema schema, int[] indexes, boolean inOrder) {}

  RecordCoercion(JavaType type) {
    this.type = type;
    shape = RecordShape.of(type.raw());
    requiredKey =
        type.raw().isAnnotationPresent(TypeKey.class) ? RecordShape.typeKey(type.raw()) : null;
  }

  /** The key of a Python object's own type; null for a value that has none. */
  static String keyOf(Object plain) {
    if (plain instanceof ObjectRef object) {
      return object.typeKey();
    }
    return plain instanceof RecordValue record ? record.schema.typeKey() : null;
  }

  @Override
  public Object convert(Object plain) {
    if (Coercions.isMissing(plain) || type.raw().isInstance(plain)) {
      return type.raw().isInstance(plain) ? plain : null;
    }
    String key = requiredKey == null ? null : keyOf(plain);
    if (key != null && !key.equals(requiredKey) && !isSubtype(plain)) {
      throw new Mismatch("cannot cast " + key + " to " + requiredKey);
    }
    if (plain instanceof RecordValue record) {
      return build(byPlace(record));
    }
    if (plain instanceof Map<?, ?> given) {
      return build(byName(given));
    }
    if (plain instanceof ObjectRef object) {
      return build(byName(attributes(object, shape.writable())));
    }
    if (plain instanceof List<?> items && items.size() == shape.names.length) {
      return build(inOrder(items));
    }
    throw Descriptions.expected(type.raw().getSimpleName(), Coercions.unwrap(plain));
  }

  /** A named tuple with the components' names goes by those, and any other by position. */
  private Object[] inOrder(List<?> items) {
    if (items instanceof TupleValue tuple) {
      int[] indexes = match(tuple.schema).indexes;
      if (Arrays.stream(indexes).allMatch(index -> index >= 0)) {
        return Arrays.stream(indexes).mapToObj(items::get).toArray();
      }
    }
    return items.toArray(new Object[0]);
  }

  @Override
  public Object read(ValueReader reader) {
    if (!reader.in.skipIf(Wire.RECORD)) {
      return convert(reader.readPlain());
    }
    RecordValue.Schema schema = reader.enterRecord();
    if (!placesIn(schema).inOrder) {
      return convert(reader.readFields(schema));
    }
    if (inOrderReader == null) {
      inOrderReader = shape.reader(fields());
    }
    try {
      Object record = (Object) inOrderReader.invokeExact(reader);
      reader.leaveRecord();
      return record;
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }

  private boolean isSubtype(Object plain) {
    return plain instanceof RecordValue record
        ? record.schema.typeKeys().contains(requiredKey)
        : ((ObjectRef) plain).isInstance(requiredKey);
  }

  /** Only the wanted ones are fetched, so that properties count and other fields cost nothing. */
  static Map<?, ?> attributes(ObjectRef object, List<Property> properties) {
    Set<String> wanted = new LinkedHashSet<>();
    properties.forEach(each -> Collections.addAll(wanted, each.name(), each.snakeName()));
    return (Map<?, ?>)
        API.plain(API.claim(object).scope.builtin("field_values", object, List.copyOf(wanted)));
  }

  private Places placesIn(RecordValue.Schema schema) {
    Places known = places;
    return known != null && known.schema == schema ? known : (places = match(schema));
  }

  private Places match(RecordValue.Schema schema) {
    List<String> given = schema.names();
    int[] indexes = new int[shape.names.length];
    boolean inOrder =
        given.size() == indexes.length
            && indexes.length <= MAX_IN_ORDER_FIELDS
            && (requiredKey == null || schema.typeKeys().contains(requiredKey));
    for (int i = 0; i < indexes.length; i++) {
      indexes[i] =
          given.indexOf(given.contains(shape.names[i]) ? shape.names[i] : shape.snakeNames[i]);
      inOrder &= indexes[i] == i;
    }
    return new Places(schema, indexes, inOrder);
  }

  private Object[] byPlace(RecordValue record) {
    Places known = placesIn(record.schema);
    Object[] values = new Object[known.indexes.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = known.indexes[i] < 0 ? byName(record, i) : record.fields[known.indexes[i]];
    }
    return values;
  }

  private Object[] byName(Map<?, ?> given) {
    Object[] values = new Object[shape.names.length];
    Arrays.setAll(values, index -> byName(given, index));
    return values;
  }

  private Object byName(Map<?, ?> given, int index) {
    try {
      return field(given, shape.writable().get(index), type.raw());
    } catch (Mismatch mismatch) {
      throw mismatch.atField(shape.names[index]);
    }
  }

  /** Under its own name, or else in snake_case. A member of an enum is still one. */
  static Object field(Map<?, ?> given, Property property, Class<?> owner) {
    String name = given.containsKey(property.name()) ? property.name() : property.snakeName();
    if (given.containsKey(name)) {
      return given instanceof RecordValue record
          ? record.fields[record.schema.names().indexOf(name)]
          : given.get(name);
    } else if (Property.mayBeMissing(JavaType.of(property.type()).raw())) {
      return null;
    }
    throw new Mismatch(
        "%s needs this field; got only %s"
            .formatted(owner.getSimpleName(), Descriptions.preview(given.keySet().toString())));
  }

  private Object build(Object[] values) {
    Coercion[] coercions = fields();
    int index = 0;
    try {
      for (; index < values.length; index++) {
        values[index] = coercions[index].convert(values[index]);
      }
    } catch (Mismatch mismatch) {
      throw mismatch.atField(shape.names[index]);
    }
    return shape.construct(values);
  }

  private Coercion[] fields() {
    Coercion[] known = fields;
    if (known == null) {
      known =
          Arrays.stream(type.raw().getRecordComponents())
              .map(component -> Coercions.of(type.member(component.getGenericType())))
              .toArray(Coercion[]::new);
      fields = known;
    }
    return known;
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
