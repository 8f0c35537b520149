package org.packcall.internal.convert;

import java.util.List;
import java.util.function.Predicate;

/** How a record or a bean is taken apart and put together. */
public interface Shape {
  List<Property> readable();

  /** What {@link #construct} takes. Throws a Mismatch if there is no way to build one. */
  List<Property> writable();

  /** It does not keep the array. */
  Object construct(Object[] values);

  /** Throws a Mismatch if a name that is given stands for state that cannot be set. */
  default void checkWritable(Predicate<String> isGiven) {}

  /** Null for a class that is neither, or that has a converter. */
  static Shape of(Class<?> type) {
    if (ConverterTable.registeredFor(type) != null) {
      return null;
    } else if (Mapper.handles(type)) {
      return Mapper.current().shapeOf(type);
    }
    return type.isRecord() ? RecordShape.of(type) : BeanShape.of(type);
  }
}
