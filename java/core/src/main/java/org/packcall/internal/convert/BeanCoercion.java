package org.packcall.internal.convert;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.packcall.Function;
import org.packcall.ObjectRef;
import org.packcall.internal.wire.Mismatch;

/** To a bean, from what a record takes by name; or to anything that the {@link Mapper} handles. */
final class BeanCoercion implements Coercion {
  private final JavaType type;
  private final Coercion instance;

  /** Made at first use, as a bean may contain its own type. */
  private volatile List<Coercion> fields;

  /** {@code instance} takes what is of the class already. */
  BeanCoercion(JavaType type, Coercion instance) {
    this.type = type;
    this.instance = instance;
  }

  @Override
  public Object convert(Object plain) {
    if (Coercions.isMissing(plain) || type.raw().isInstance(plain) || plain instanceof Function) {
      return instance.convert(plain);
    }
    Shape shape = Shape.of(type.raw());
    Object source =
        plain instanceof ObjectRef object && shape != null
            ? RecordCoercion.attributes(object, shape.readable())
            : plain;
    Mapper mapper = Mapper.current();
    if (mapper != null && Mapper.handles(type.raw())) {
      return mapper.fromPlain(WithEnums.strip(source), type);
    }
    if (!(source instanceof Map<?, ?> given)) {
      return instance.convert(source);
    }
    shape.checkWritable(given::containsKey);
    List<Property> properties = shape.writable();
    if (fields == null) {
      fields = properties.stream().map(each -> Coercions.of(type.member(each.type()))).toList();
    }
    Object[] values = new Object[properties.size()];
    for (int i = 0; i < values.length; i++) {
      Property property = properties.get(i);
      try {
        values[i] = fields.get(i).convert(RecordCoercion.field(given, property, type.raw()));
      } catch (Mismatch mismatch) {
        throw mismatch.atField(property.name());
      }
    }
    return shape.construct(values);
  }

  @Override
  public boolean isTyped() {
    return Mapper.handles(type.raw()) || Coercions.isTyped(type, new HashSet<>());
  }

  @Override
  public boolean copiesHandle() {
    return true;
  }
}
