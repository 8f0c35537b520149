package org.packcall;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Scope;
import org.packcall.internal.tensor.DirectStorage;
import org.packcall.internal.tensor.Elements;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.wire.Mismatch;

/**
 * A tensor in row-major order, which Python sees as a numpy array over the same memory. The memory
 * lives as long as either side holds it. Making one on the CPU needs no interpreter, below 2 GiB.
 *
 * <p>The {@code as...Array} methods copy the elements out. They widen where nothing is lost, so
 * that a uint8 of 200 reads as 200, and throw IllegalArgumentException otherwise. Every method is
 * safe from any thread; those that reach the memory throw IllegalStateException after a release.
 */
public final class NDArray extends NDArrayBase {
  NDArray(Scope scope, Storage memory, TensorInfo info, boolean owned) {
    super(scope, memory, info, owned);
  }

  @Override
  NDArray withTarget(Counted target, boolean owned) {
    return new NDArray(claim.scope, (Storage) target, info, owned);
  }

  /**
   * Copies an array into a new float32 tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(float[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Copies an array into a new float64 tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(double[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Copies an array into a new int64 tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(long[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Copies an array into a new int32 tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(int[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Copies an array into a new int16 tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(short[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Copies an array into a new uint16 tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(char[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Copies an array into a new int8 tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(byte[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Copies an array into a new bool tensor.
   *
   * @param data the elements, in row-major order
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray of(boolean[] data, long... shape) {
    return Elements.toTensor(data, shape.length == 0 ? null : shape);
  }

  /**
   * Makes a float32 tensor of zeros.
   *
   * @param shape the extent of each axis
   * @return the tensor
   */
  public static NDArray empty(long[] shape) {
    return empty(shape, TVMType.named("float32"));
  }

  /**
   * Makes a tensor of zeros, aligned to 64 bytes.
   *
   * @param shape the extent of each axis
   * @param dtype the type of the elements
   * @return the tensor
   */
  public static NDArray empty(long[] shape, TVMType dtype) {
    return Elements.allocate(shape.clone(), dtype, true);
  }

  /**
   * Makes a float32 tensor of zeros.
   *
   * @param shape the extent of each axis
   * @param device must be the CPU
   * @return the tensor
   */
  public static NDArray empty(long[] shape, Device device) {
    return empty(shape, TVMType.named("float32"), device);
  }

  /**
   * Makes a tensor of zeros.
   *
   * @param shape the extent of each axis
   * @param dtype the type of the elements
   * @param device must be the CPU
   * @return the tensor
   */
  public static NDArray empty(long[] shape, TVMType dtype, Device device) {
    if (device.deviceType != TensorInfo.CPU) {
      throw new UnsupportedOperationException(
          "Java cannot allocate on " + device + "; make the tensor in Python, and return it");
    }
    return empty(shape, dtype);
  }

  /**
   * Shares a buffer's memory, from its position to its limit. A read-only buffer gives a read-only
   * tensor.
   *
   * <p>The tensor keeps an ordinary direct buffer alive, but nothing can do that for one that is
   * freed by hand, as by closing its {@code Arena}. Once the arena is closed, reading the tensor or
   * passing it to Python throws IllegalStateException. In-process, what has the memory already is
   * not protected, and would read freed memory: so keep the arena open while a call is running,
   * while Python keeps the array, and while you use a result that is a view of it. A worker has a
   * copy, and closing the arena does it no harm; memory that is freed in any other way must last
   * until the worker has let go of the array.
   *
   * @param buffer a direct buffer, in native byte order unless the elements are single bytes
   * @param dtype the type of the elements
   * @param shape the extent of each axis; with none, the tensor has one axis
   * @return the tensor
   */
  public static NDArray wrap(ByteBuffer buffer, TVMType dtype, long... shape) {
    if (!buffer.isDirect()) {
      throw new IllegalArgumentException(
          "a heap buffer cannot be shared; use ByteBuffer.allocateDirect, or NDArray.of to copy");
    }
    if (dtype.numOfBytes > 1 && buffer.order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException(
          "the buffer is "
              + buffer.order()
              + "; call order(ByteOrder.nativeOrder()) before filling it");
    }
    long[] extents =
        shape.length > 0 ? shape.clone() : new long[] {buffer.remaining() / dtype.numOfBytes};
    long bytes = TensorInfo.checkedBytes(extents, dtype);
    if (bytes != buffer.remaining()) {
      throw new IllegalArgumentException(
          dtype
              + Arrays.toString(extents)
              + " takes "
              + bytes
              + " bytes, but the buffer has "
              + buffer.remaining()
              + " between its position and its limit");
    }
    TensorInfo info = new TensorInfo(dtype, extents, Device.cpu(), buffer.isReadOnly());
    return new NDArray(Scope.LOCAL, DirectStorage.wrap(buffer.slice()), info, false);
  }

  /**
   * Copies elements into a tensor of float32.
   *
   * @param source one value for each element
   */
  public void copyFrom(float[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies elements into a tensor of float64.
   *
   * @param source one value for each element
   */
  public void copyFrom(double[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies elements into a tensor of int64, or of the other sign.
   *
   * @param source one value for each element
   */
  public void copyFrom(long[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies elements into a tensor of int32, or of the other sign.
   *
   * @param source one value for each element
   */
  public void copyFrom(int[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies elements into a tensor of int16, or of the other sign.
   *
   * @param source one value for each element
   */
  public void copyFrom(short[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies elements into a tensor of uint16, or of the other sign.
   *
   * @param source one value for each element
   */
  public void copyFrom(char[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies elements into a tensor of int8, or of the other sign.
   *
   * @param source one value for each element
   */
  public void copyFrom(byte[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies elements into a tensor of bool.
   *
   * @param source one value for each element
   */
  public void copyFrom(boolean[] source) {
    Elements.write(source, this);
  }

  /**
   * Copies another tensor's elements in.
   *
   * @param source a tensor of the same shape and element type
   */
  public void copyFrom(NDArrayBase source) {
    source.copyTo(this);
  }

  /**
   * Copies bytes in, whatever the element type.
   *
   * @param source all of the tensor's bytes, in native order
   */
  public void copyFromRaw(byte[] source) {
    try (NDArray bytes = asRawBytes()) {
      bytes.copyFrom(source);
    }
  }

  /** {@return a copy of the tensor's bytes, in native order} */
  public byte[] internal() {
    try (NDArray bytes = asRawBytes()) {
      return bytes.asByteArray();
    }
  }

  private NDArray asRawBytes() {
    long[] shape = {info.byteCount()};
    TensorInfo raw = new TensorInfo(TVMType.named("int8"), shape, device(), isReadOnly());
    return new NDArray(Scope.LOCAL, retain(), raw, false);
  }

  private <T> T read(Class<T> arrayType) {
    try {
      return Elements.read(this, arrayType);
    } catch (Mismatch mismatch) {
      throw mismatch.in(toString());
    }
  }

  /**
   * {@return a copy of the elements, which must be float32, float16, bfloat16 or integers of up to
   * 16 bits}
   */
  public float[] asFloatArray() {
    return read(float[].class);
  }

  /**
   * {@return a copy of the elements, which must be of a floating-point type, or integers of up to
   * 32 bits}
   */
  public double[] asDoubleArray() {
    return read(double[].class);
  }

  /** {@return a copy of the elements, which must be integers} */
  public long[] asLongArray() {
    return read(long[].class);
  }

  /** {@return a copy of the elements, which must be int32 or narrower integers} */
  public int[] asIntArray() {
    return read(int[].class);
  }

  /** {@return a copy of the elements, which must be int16, int8 or uint8} */
  public short[] asShortArray() {
    return read(short[].class);
  }

  /** {@return a copy of the elements, which must be uint16 or uint8} */
  public char[] asCharArray() {
    return read(char[].class);
  }

  /** {@return a copy of the elements, which must be int8, or uint8, which gives its bits} */
  public byte[] asByteArray() {
    return read(byte[].class);
  }

  /** {@return a copy of the elements, which must be bool} */
  public boolean[] asBooleanArray() {
    return read(boolean[].class);
  }

  /**
   * {@return the memory itself, in native byte order, and read-only if the tensor is} The buffer
   * keeps the memory alive, even after a release.
   */
  public ByteBuffer buffer() {
    if (info.byteCount() > Integer.MAX_VALUE) {
      throw new UnsupportedOperationException(
          this + " is too large for one buffer; use buffer(offset, length)");
    }
    return buffer(0, (int) info.byteCount());
  }

  /**
   * Gives part of the memory, as {@link #buffer()} gives all of it.
   *
   * @param offset where it starts, in bytes
   * @param length its length in bytes
   * @return the buffer
   */
  public ByteBuffer buffer(long offset, int length) {
    Objects.checkFromIndexSize(offset, length, info.byteCount());
    Storage memory = retain();
    try {
      ByteBuffer view = memory.escape(offset, length);
      return (isReadOnly() ? view.asReadOnlyBuffer() : view).order(ByteOrder.nativeOrder());
    } finally {
      memory.release();
    }
  }
}
