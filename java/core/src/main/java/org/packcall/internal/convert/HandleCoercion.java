package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import org.packcall.Function;
import org.packcall.ObjectRef;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Callbacks;

/** To Object, TVMValue and its subclasses: the types for which a handle stays a handle. */
record HandleCoercion(Class<?> type) implements Coercion {
  @Override
  public Object convert(Object plain) {
    if (type == TVMValue.class) {
      return API.holding(plain);
    }
    if (type == Object.class) {
      return Coercions.unwrap(plain);
    }
    if (plain == null && type == ObjectRef.class) {
      return ObjectRef.nullRef();
    }
    if (plain == null || type.isInstance(plain)) {
      return plain;
    }
    if (plain instanceof RecordValue record && record.original != null) {
      return convert(record.original);
    }
    if (type == Function.class
        && (plain instanceof ObjectRef || Callbacks.isLambda(plain.getClass()))) {
      try {
        return API.holding(plain).asFunction();
      } catch (UnsupportedOperationException notCallable) {
        throw Descriptions.expected("Function", plain);
      }
    }
    throw Descriptions.expected(type.getSimpleName(), Coercions.unwrap(plain));
  }

  @Override
  public boolean isTyped() {
    return type != Object.class
        && type != TVMValue.class
        && type != ObjectRef.class
        && type != Function.class;
  }

  @Override
  public boolean keepsHandle() {
    return true;
  }
}
