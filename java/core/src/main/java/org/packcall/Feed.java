package org.packcall;

import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * An input of a model. Each value is checked against its shape and type, where it has them.
 *
 * @param id the tensor in the model
 * @param name what callers call it
 * @param shape its sizes, where -1 is any size; absent if any rank fits
 * @param type its element type, such as "float32" or "string"; absent if any fits
 */
public record Feed(TensorId id, String name, Optional<List<Long>> shape, Optional<String> type) {
  /** Refuses nulls, and copies the shape. */
  public Feed {
    Objects.requireNonNull(id, "id");
    Objects.requireNonNull(name, "name");
    Objects.requireNonNull(type, "type");
    shape = shape.map(List::copyOf);
  }

  /** The tensor {@code nodeName} under the name {@code name}, with no shape or type. */
  public static Feed of(String nodeName, String name) {
    return new Feed(new TensorId(nodeName, 0), name, Optional.empty(), Optional.empty());
  }
}
