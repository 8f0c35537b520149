package org.packcall.internal.tensor;

import java.util.Arrays;
import org.packcall.Device;
import org.packcall.TVMType;
import org.packcall.internal.wire.Wire;

/** What a tensor is, apart from where its memory lies. */
public record TensorInfo(
    TVMType type, long[] shape, Device device, boolean readOnly, long byteCount) {
  /** DLPack's number for main memory. */
  public static final int CPU = 1;

  /** Throws if the shape is impossible. */
  public TensorInfo(TVMType type, long[] shape, Device device, boolean readOnly) {
    this(type, shape, device, readOnly, checkedBytes(shape, type));
  }

  /** The number of elements; throws if the shape is impossible. */
  public static long count(long[] shape, TVMType type) {
    return checkedBytes(shape, type) / type.numOfBytes;
  }

  /** Throws if the shape is impossible. */
  public static long checkedBytes(long[] shape, TVMType type) {
    if (shape.length > Wire.MAX_RANK) {
      throw new IllegalArgumentException("a tensor has " + Wire.MAX_RANK + " axes at most");
    }
    long bytes = type.numOfBytes;
    boolean empty = false;
    for (long extent : shape) {
      if (extent < 0 || Math.multiplyHigh(bytes, extent) != 0 || bytes * extent < 0) {
        throw new IllegalArgumentException(
            "the shape " + Arrays.toString(shape) + " is negative or too large");
      }
      empty |= extent == 0;
      bytes *= Math.max(extent, 1);
    }
    return empty ? 0 : bytes;
  }

  public boolean onCpu() {
    return device.deviceType == CPU;
  }

  public void checkWritable() {
    if (readOnly) {
      throw new java.nio.ReadOnlyBufferException() {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
          return "the tensor is read-only; copy it first";
        }
      };
    }
  }
}
