package org.packcall;

import java.lang.ref.Reference;
import java.util.Arrays;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Scope;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;

/** The base of {@link NDArray}, as in TVM: a tensor's description, and its memory. */
public abstract class NDArrayBase extends TVMValue {
  final TensorInfo info;

  @SuppressWarnings("this-escape") // the claim only watches this object
  NDArrayBase(Scope scope, Storage memory, TensorInfo info, boolean owned) {
    super(null);
    this.info = info;
    claim = new Claim(this, scope, memory, owned, "the NDArray");
  }

  /** The memory, with a count that the caller must release. */
  final Storage retain() {
    try {
      return (Storage) claim.retain();
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** {@return a copy of the extent of each axis; empty for a scalar} */
  public long[] shape() {
    return info.shape().clone();
  }

  /** {@return the number of elements} */
  public long size() {
    return info.byteCount() / info.type().numOfBytes;
  }

  /** {@return the type of the elements} */
  public TVMType dtype() {
    return info.type();
  }

  /** {@return where the memory is; Java can read it only on the CPU} */
  public Device device() {
    return info.device();
  }

  /** {@return whether writing is refused} */
  public boolean isReadOnly() {
    return info.readOnly();
  }

  /**
   * Copies the elements to another tensor.
   *
   * @param <T> the class of the target
   * @param target a writable tensor of the same shape and element type
   * @return the target
   */
  public <T extends NDArrayBase> T copyTo(T target) {
    NDArrayBase other = target;
    if (!Arrays.equals(info.shape(), other.info.shape()) || !dtype().equals(other.dtype())) {
      throw new IllegalArgumentException(
          "cannot copy " + this + " to " + target + "; give both one shape and type");
    }
    other.info.checkWritable();
    Storage source = retain();
    try {
      Storage sink = other.retain();
      try {
        Storage.copy(source, sink, info.byteCount());
      } finally {
        sink.release();
      }
    } finally {
      source.release();
    }
    return target;
  }

  @Override
  public String toString() {
    return "NDArray("
        + dtype()
        + Arrays.toString(info.shape())
        + (info.onCpu() ? "" : ", " + device())
        + (claim.released ? ", released)" : ")");
  }
}
