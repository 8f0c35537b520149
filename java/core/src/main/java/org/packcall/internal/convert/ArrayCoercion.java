package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.packcall.NDArray;
import org.packcall.internal.core.Peer;
import org.packcall.internal.tensor.Elements;
import org.packcall.internal.wire.Mismatch;

/** To a Java array, from a list or a tensor. A tensor of rank n fills an array of n dimensions. */
record ArrayCoercion(Class<?> type, Coercion item) implements Coercion {
  private static final int BOXED_BYTES = 32;

  @Override
  public Object convert(Object plain) {
    if (plain == null || type.isInstance(plain)) {
      return plain;
    }
    if (plain instanceof NDArray tensor && tensor.shape().length > 0 && tensor.shape()[0] == 0) {
      return Array.newInstance(
          type.getComponentType(), 0); // numpy.array([]) is of rank 1, and float64
    }
    if (plain instanceof NDArray tensor) {
      return holdsPrimitives() ? fromTensor(tensor) : convert(toList(tensor));
    }
    if (plain instanceof String text && type == char[].class) {
      return text.toCharArray();
    }
    if (!(plain instanceof Collection<?> items)) {
      throw Descriptions.expected(type.getSimpleName(), Coercions.unwrap(plain));
    }
    Object array = Array.newInstance(type.getComponentType(), items.size());
    int index = 0;
    try {
      for (Object each : items) {
        Array.set(array, index, item.convert(each));
        index++;
      }
    } catch (Mismatch mismatch) {
      throw mismatch.atIndex(index);
    }
    return array;
  }

  private boolean holdsPrimitives() {
    return type.getComponentType().isPrimitive()
        || item instanceof ArrayCoercion inner && inner.holdsPrimitives();
  }

  /** What NumPy's {@code tolist()} would have given. */
  static List<?> toList(NDArray tensor) {
    long[] shape = tensor.shape();
    if (shape.length == 0) {
      throw new Mismatch("expected a list, got a tensor of rank 0");
    }
    checkRoom(tensor, BOXED_BYTES);
    String dtype = tensor.dtype().toString();
    Class<?> row =
        dtype.contains("int")
            ? long[].class
            : dtype.equals("bool") ? boolean[].class : double[].class;
    return nest(Elements.read(tensor, row), shape, 0, 0);
  }

  /** Even an empty tensor can have very many rows. */
  private static void checkRoom(NDArray tensor, int elementBytes) {
    if (API.claim(tensor).scope.transport instanceof Peer peer) {
      double rows = 1;
      double bytes = (double) tensor.size() * elementBytes;
      for (long size : tensor.shape()) {
        bytes += rows * BOXED_BYTES;
        rows *= size;
      }
      if (bytes > peer.mostBytesToCopy()) {
        throw new Mismatch(
            "a copy of %s could take over an 8th of the service's heap; send less at a time, or have the service take an NDArray"
                .formatted(tensor));
      }
    }
  }

  /** The array type of the same rank that holds the tensor's values. */
  static Class<?> typeFor(NDArray tensor) {
    String dtype = tensor.dtype().toString();
    Class<?> type =
        switch (dtype) {
          case "bool" -> boolean.class;
          case "int8" -> byte.class;
          case "int16" -> short.class;
          case "int32" -> int.class;
          case "float32" -> float.class;
          default -> dtype.contains("int") ? long.class : double.class;
        };
    for (int axis = 0; axis < tensor.shape().length; axis++) {
      type = type.arrayType();
    }
    return type;
  }

  private static List<?> nest(Object flat, long[] shape, int axis, int index) {
    int length = Math.toIntExact(shape[axis]);
    List<Object> items = new ArrayList<>(length);
    for (int at = index * length; items.size() < length; at++) {
      items.add(axis == shape.length - 1 ? Array.get(flat, at) : nest(flat, shape, axis + 1, at));
    }
    return items;
  }

  private Object fromTensor(NDArray tensor) {
    Class<?> row = type;
    int rank = 1;
    for (; row.getComponentType().isArray(); rank++) {
      row = row.getComponentType();
    }
    long[] shape = tensor.shape();
    if (rank > 1 && rank != shape.length) {
      throw Descriptions.expected(type.getSimpleName(), tensor);
    }
    checkRoom(tensor, Long.BYTES);
    Object flat = Elements.read(tensor, row);
    return rank == 1 ? flat : split(flat, type, shape, 0, 0);
  }

  /** The {@code index}th block of those that span the axes from {@code axis} on. */
  private static Object split(Object flat, Class<?> type, long[] shape, int axis, int index) {
    int length = Math.toIntExact(shape[axis]);
    Object block = Array.newInstance(type.getComponentType(), length);
    if (axis == shape.length - 1) {
      System.arraycopy(flat, index * length, block, 0, length);
      return block;
    }
    for (int i = 0; i < length; i++) {
      Array.set(
          block, i, split(flat, type.getComponentType(), shape, axis + 1, index * length + i));
    }
    return block;
  }

  @Override
  public boolean isTyped() {
    return item.isTyped();
  }

  @Override
  public boolean copiesHandle() {
    return true;
  }
}
