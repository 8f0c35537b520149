package org.packcall;

import java.util.Objects;

/**
 * Names a tensor in a model.
 *
 * @param nodeName the node that produces it, or the tensor's own name
 * @param outputIndex which output of that node it is
 */
public record TensorId(String nodeName, long outputIndex) {
  /** Refuses a null name. */
  public TensorId {
    Objects.requireNonNull(nodeName, "nodeName");
  }
}
