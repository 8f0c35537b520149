package org.packcall.internal.convert;

import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A class with its type arguments resolved. An array's one argument is its element type. */
public record JavaType(Class<?> raw, List<JavaType> arguments) {
  public static final JavaType OBJECT = new JavaType(Object.class, List.of());

  public static JavaType of(Type type) {
    return resolve(type, Map.of());
  }

  /** Object if the type is raw. */
  public JavaType argument(int index) {
    return index < arguments.size() ? arguments.get(index) : OBJECT;
  }

  /** Of an array or an Iterable; Object for any other. */
  public JavaType item() {
    if (raw.isArray() || raw == Stream.class) {
      return argument(0);
    }
    return Iterable.class.isAssignableFrom(raw)
        ? member(Iterable.class.getTypeParameters()[0])
        : OBJECT;
  }

  /** The type of one of this type's members, declared here or in a supertype. */
  public JavaType member(Type declared) {
    if (declared instanceof Class) {
      return of(declared);
    }
    Map<Type, JavaType> variables = new HashMap<>();
    collectVariables(variables);
    return resolve(declared, variables);
  }

  private void collectVariables(Map<Type, JavaType> variables) {
    Type[] declared = raw.getTypeParameters();
    for (int i = 0; i < Math.min(declared.length, arguments.size()); i++) {
      variables.put(declared[i], arguments.get(i));
    }
    for (Type parent : raw.getGenericInterfaces()) {
      resolve(parent, variables).collectVariables(variables);
    }
    if (raw.getGenericSuperclass() != null) {
      resolve(raw.getGenericSuperclass(), variables).collectVariables(variables);
    }
  }

  private static JavaType resolve(Type type, Map<Type, JavaType> variables) {
    if (type instanceof Class<?> raw) {
      return new JavaType(raw, raw.isArray() ? List.of(of(raw.getComponentType())) : List.of());
    }
    if (type instanceof ParameterizedType generic) {
      List<JavaType> arguments = new ArrayList<>();
      for (Type argument : generic.getActualTypeArguments()) {
        arguments.add(resolve(argument, variables));
      }
      return new JavaType((Class<?>) generic.getRawType(), arguments);
    }
    if (type instanceof GenericArrayType array) {
      JavaType element = resolve(array.getGenericComponentType(), variables);
      return new JavaType(element.raw.arrayType(), List.of(element));
    }
    if (type instanceof WildcardType wildcard) {
      Type[] lower = wildcard.getLowerBounds();
      return resolve(lower.length > 0 ? lower[0] : wildcard.getUpperBounds()[0], variables);
    }
    if (variables.containsKey(type)) {
      return variables.get(type);
    }
    // The bound's own arguments are dropped: they may name this variable again.
    Type bound = ((TypeVariable<?>) type).getBounds()[0];
    return resolve(
        bound instanceof ParameterizedType generic ? generic.getRawType() : bound, variables);
  }
}
