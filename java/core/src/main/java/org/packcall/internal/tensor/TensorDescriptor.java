package org.packcall.internal.tensor;

import static org.packcall.internal.Access.API;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.packcall.Device;
import org.packcall.TVMType;
import org.packcall.internal.wire.Frame;
import org.packcall.internal.wire.Wire;

/**
 * A tensor as a message's trailer describes it; TensorHead in tensors.h is the twin. With a {@code
 * file}, the address is an offset in it.
 */
public record TensorDescriptor(TensorInfo info, String file, long address) {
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
  public static void write(Frame out, TensorInfo info, String file, long address) {
    long[] shape = info.shape();
    int at = out.reserve(EXTENTS + Long.BYTES * shape.length);
    ByteBuffer buffer = out.buffer;
    buffer.putLong(at, lead(info));
    buffer.putLong(at + DEVICE_ID, Frame.twoInts(0, file.length())).putLong(at + ADDRESS, address);
    for (int axis = 0; axis < shape.length; axis++) {
      buffer.putLong(at + EXTENTS + Long.BYTES * axis, shape[axis]);
    }
    if (!file.isEmpty()) {
      out.putBytes(file.getBytes(StandardCharsets.US_ASCII));
    }
  }

  /** A run of calls tends to return one shape, so {@code likely} is used if it fits. */
  public static TensorDescriptor read(Frame in, TensorInfo likely) {
    int at = in.take(EXTENTS);
    ByteBuffer buffer = in.buffer;
    in.take(Long.BYTES * (buffer.get(at + RANK) & 0xff));
    TensorInfo info = describes(buffer, at, likely) ? likely : readInfo(buffer, at);
    int fileLength = buffer.getInt(at + FILE_LENGTH);
    String file =
        fileLength == 0 ? "" : new String(in.getBytes(fileLength), StandardCharsets.US_ASCII);
    return new TensorDescriptor(info, file, buffer.getLong(at + ADDRESS));
  }

  /** The first eight bytes, for a tensor in main memory. */
  private static long lead(TensorInfo info) {
    TVMType type = info.type();
    return Frame.twoInts(
        Frame.fourBytes(type.typeCode, type.bits, info.readOnly() ? 1 : 0, info.shape().length),
        TensorInfo.CPU);
  }

  private static boolean describes(ByteBuffer buffer, int at, TensorInfo info) {
    if (info == null
        || info.device() != Device.cpu()
        || buffer.getLong(at) != lead(info)
        || buffer.getInt(at + DEVICE_ID) != 0) {
      return false;
    }
    long[] shape = info.shape();
    for (int axis = 0; axis < shape.length; axis++) {
      if (buffer.getLong(at + EXTENTS + Long.BYTES * axis) != shape[axis]) {
        return false;
      }
    }
    return true;
  }

  private static TensorInfo readInfo(ByteBuffer buffer, int at) {
    TVMType type = API.elementType(buffer.get(at + TYPE_CODE), buffer.get(at + BITS) & 0xff);
    long[] shape = new long[buffer.get(at + RANK) & 0xff];
    for (int axis = 0; axis < shape.length; axis++) {
      shape[axis] = buffer.getLong(at + EXTENTS + Long.BYTES * axis);
    }
    try {
      int kind = buffer.getInt(at + DEVICE_TYPE);
      int id = buffer.getInt(at + DEVICE_ID);
      Device device = kind == TensorInfo.CPU ? Device.cpu(id) : new Device(kind, id);
      return new TensorInfo(type, shape, device, buffer.get(at + READ_ONLY) != 0);
    } catch (IllegalArgumentException impossible) {
      throw Wire.malformed("bad tensor descriptor");
    }
  }
}
