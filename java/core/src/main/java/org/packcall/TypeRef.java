package org.packcall;

import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Arrays;

/**
 * Names a generic type, which a {@code Class} cannot: {@code new TypeRef<Map<String, List<Row>>>()
 * {}}.
 *
 * @param <T> the type
 */
public abstract class TypeRef<T> {
  final Type type;

  /** Reads the type from the subclass's declaration. */
  protected TypeRef() {
    if (!(getClass().getGenericSuperclass() instanceof ParameterizedType declared)
        || declared.getRawType() != TypeRef.class
        || !isKnown(declared.getActualTypeArguments()[0])) {
      throw new IllegalArgumentException(
          "a TypeRef needs its type spelled out, with no type variable: new TypeRef<List<Row>>()"
              + " {}");
    }
    type = declared.getActualTypeArguments()[0];
  }

  private static boolean isKnown(Type type) {
    return type instanceof ParameterizedType generic
        ? Arrays.stream(generic.getActualTypeArguments()).allMatch(TypeRef::isKnown)
        : !(type instanceof java.lang.reflect.TypeVariable);
  }

  @Override
  public String toString() {
    return type.getTypeName();
  }
}
