package org.packcall;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * A tensor as a message's trailer describes it; TensorHead in tensors.h is the twin. With a {@code
 * file}, the address is an offset in it.
 */
record TensorDescriptor(TensorInfo info, long bytes, String file, long address) {
  // Offsets in the fixed part. The extents follow it, and then the file's name.
  private static final int TYPE_CODE = 0;
  private static final int BITS = 1;
  private static final int READ_ONLY = 2;
  private static final int RANK = 3;
  private static final int DEVICE_TYPE = 4;
  private static final int DEVICE_ID = 8;
  private static final int FILE_LENGTH = 12;
  private static final int ADDRESS = 16;
  private static final int EXTENTS = 24;

  /** For a tensor in main memory. */
  static void write(Frame out, TensorInfo info, String file, long address) {
    long[] shape = info.shape();
    int at = out.reserve(EXTENTS + Long.BYTES * shape.length);
    ByteBuffer buffer = out.buffer;
    int readOnly = info.readOnly() ? 1 : 0;
    buffer.putInt(
        at, Frame.fourBytes(info.type().typeCode, info.type().bits, readOnly, shape.length));
    buffer.putInt(at + DEVICE_TYPE, Device.CPU).putInt(at + DEVICE_ID, 0);
    buffer.putInt(at + FILE_LENGTH, file.length()).putLong(at + ADDRESS, address);
    for (int axis = 0; axis < shape.length; axis++) {
      buffer.putLong(at + EXTENTS + Long.BYTES * axis, shape[axis]);
    }
    if (!file.isEmpty()) {
      out.putBytes(file.getBytes(StandardCharsets.US_ASCII));
    }
  }

  static TensorDescriptor read(Frame in) {
    int at = in.take(EXTENTS);
    ByteBuffer buffer = in.buffer;
    TVMType type = TVMType.fromWire(buffer.get(at + TYPE_CODE), buffer.get(at + BITS) & 0xff);
    long[] shape = new long[buffer.get(at + RANK) & 0xff];
    for (int axis = 0; axis < shape.length; axis++) {
      shape[axis] = in.getLong();
    }
    int fileLength = buffer.getInt(at + FILE_LENGTH);
    String file =
        fileLength == 0 ? "" : new String(in.getBytes(fileLength), StandardCharsets.US_ASCII);
    try {
      Device device = Device.of(buffer.getInt(at + DEVICE_TYPE), buffer.getInt(at + DEVICE_ID));
      return new TensorDescriptor(
          new TensorInfo(type, shape, device, buffer.get(at + READ_ONLY) != 0),
          TensorInfo.checkedBytes(shape, type),
          file,
          buffer.getLong(at + ADDRESS));
    } catch (IllegalArgumentException impossible) {
      throw Wire.malformed("bad tensor descriptor");
    }
  }
}
