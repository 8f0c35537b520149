package org.packcall.internal.bind;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.packcall.NDArray;
import org.packcall.internal.tensor.Elements;

/** The arrays that one call gives Python as tensors. What it writes there comes back on close. */
final class LentArrays implements AutoCloseable {
  private record Lent(Object array, Object before, NDArray tensor) {}

  private final List<Lent> all = new ArrayList<>();

  /** A byte[] is bytes to Python, which cannot be written to. */
  static boolean applyTo(Class<?> type) {
    Class<?> element = type.getComponentType();
    return element != null && (element.isPrimitive() ? element != byte.class : applyTo(element));
  }

  Object lend(Object value) {
    if (value == null || !applyTo(value.getClass())) {
      return value;
    } else if (value instanceof Object[] rows) {
      return Arrays.stream(rows).map(this::lend).toList();
    }
    NDArray tensor = Elements.toTensor(value, null);
    all.add(new Lent(value, Elements.read(tensor, value.getClass()), tensor));
    return tensor;
  }

  @Override
  public void close() {
    for (Lent lent : all) {
      try (NDArray tensor = lent.tensor) {
        Object after = Elements.read(tensor, lent.array.getClass());
        if (!Objects.deepEquals(lent.before, after)) {
          System.arraycopy(after, 0, lent.array, 0, Array.getLength(after));
        }
      }
    }
  }
}
