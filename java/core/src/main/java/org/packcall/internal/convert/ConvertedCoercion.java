package org.packcall.internal.convert;

import org.packcall.Function;
import org.packcall.Module;
import org.packcall.ObjectRef;
import org.packcall.internal.wire.Mismatch;

/**
 * To a class with a registered converter. If Python has no half, it sends back the payload. {@code
 * usual} is how the class would be reached with no converter.
 */
record ConvertedCoercion(Class<?> type, ConverterTable.Converter converter, Coercion usual)
    implements Coercion {
  @Override
  public Object convert(Object plain) {
    boolean isReference =
        plain instanceof ObjectRef || plain instanceof Function || plain instanceof Module;
    if (plain == null || isReference || type.isInstance(plain)) {
      return usual.convert(plain);
    }
    Object decoded;
    try {
      decoded = ConverterTable.decode(converter.name(), plain);
    } catch (Mismatch notAPayload) {
      try {
        return usual.convert(plain);
      } catch (Mismatch neither) {
        throw notAPayload;
      }
    }
    if (decoded != null && !type.isInstance(decoded)) {
      throw Descriptions.expected(type.getSimpleName(), decoded);
    }
    return decoded;
  }

  @Override
  public boolean isTyped() {
    return usual.isTyped();
  }
}
