package org.packcall.internal.tensor;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.packcall.Device;
import org.packcall.NDArray;
import org.packcall.NDArrayBase;
import org.packcall.TVMType;
import org.packcall.internal.core.Scope;
import org.packcall.internal.wire.Mismatch;

/** Copies between Java's primitive arrays and tensors, widening where nothing is lost. */
public final class Elements {
  /** The element type that each kind of array has, and then those that it can hold exactly. */
  private static final Map<Class<?>, List<String>> READABLE =
      Map.of(
          byte[].class, List.of("int8"),
          short[].class, List.of("int16", "int8", "uint8"),
          char[].class, List.of("uint16", "uint8"),
          int[].class, List.of("int32", "int16", "uint16", "int8", "uint8"),
          long[].class,
              List.of("int64", "uint64", "int32", "uint32", "int16", "uint16", "int8", "uint8"),
          float[].class,
              List.of("float32", "float16", "bfloat16", "int16", "uint16", "int8", "uint8"),
          double[].class,
              List.of(
                  "float64",
                  "float32",
                  "float16",
                  "bfloat16",
                  "int32",
                  "uint32",
                  "int16",
                  "uint16",
                  "int8",
                  "uint8"),
          boolean[].class, List.of("bool"));

  private interface Piece {
    void accept(ByteBuffer memory, int start, int count);
  }

  private Elements() {}

  private static TVMType typeOf(Class<?> arrayType) {
    return new TVMType(READABLE.get(arrayType).get(0));
  }

  /** How far an array type is from the tensor's own: 0 for the same elements and rank. */
  public static int distance(NDArrayBase tensor, Class<?> arrayType) {
    Class<?> row = arrayType;
    int rank = 1;
    for (; row.getComponentType().isArray(); rank++) {
      row = row.getComponentType();
    }
    String held = tensor.dtype().toString();
    int widening =
        row == byte[].class && held.equals("uint8")
            ? 0
            : READABLE.getOrDefault(row, List.of()).indexOf(held);
    return (widening < 0 ? 12 : widening) + (rank == tensor.shape().length ? 0 : 13);
  }

  public static NDArray allocate(long[] shape, TVMType type, boolean zeroed) {
    long bytes = TensorInfo.checkedBytes(shape, type);
    if (bytes > DirectStorage.MAX_BYTES) {
      try (NDArray large = API.defaultPython().empty(shape, type)) {
        return API.tensor(Scope.LOCAL, API.retain(large), API.info(large), false);
      }
    }
    TensorInfo info = new TensorInfo(type, shape, Device.cpu(), false);
    return API.tensor(Scope.LOCAL, DirectStorage.allocate((int) bytes, zeroed), info, false);
  }

  /** With a null shape the tensor has one axis. */
  public static NDArray toTensor(Object array, long[] shape) {
    int length = Array.getLength(array);
    TVMType type = typeOf(array.getClass());
    long[] extents = shape == null ? new long[] {length} : shape.clone();
    long count = TensorInfo.count(extents, type);
    if (count != length) {
      throw new IllegalArgumentException(
          "the shape "
              + Arrays.toString(extents)
              + " has "
              + count
              + " elements, but the data has "
              + length);
    }
    NDArray tensor = allocate(extents, type, false);
    write(array, tensor);
    return tensor;
  }

  /** Integers of either sign are written to a tensor of the same width bit for bit. */
  public static void write(Object array, NDArrayBase tensor) {
    TVMType given = typeOf(array.getClass());
    TVMType held = tensor.dtype();
    boolean sameWidthIntegers =
        given.bits == held.bits && given.typeCode <= TVMType.UINT && held.typeCode <= TVMType.UINT;
    if (!given.equals(held) && !sameWidthIntegers) {
      throw new IllegalArgumentException(
          "a "
              + array.getClass().getSimpleName()
              + " holds "
              + given
              + ", but the tensor holds "
              + held
              + "; use an array of that type, or copyFromRaw");
    }
    if (Array.getLength(array) != tensor.size()) {
      throw new IllegalArgumentException(
          "the array has "
              + Array.getLength(array)
              + " elements, but "
              + tensor
              + " has "
              + tensor.size());
    }
    API.info(tensor).checkWritable();
    forEachPiece(tensor, (piece, start, count) -> put(array, start, count, piece));
  }

  public static <T> T read(NDArrayBase tensor, Class<T> arrayType) {
    API.claim(tensor).check();
    TVMType held = tensor.dtype();
    int rank = READABLE.get(arrayType).indexOf(held.toString());
    // As in TVM, asByteArray gives uint8's bits: images and file contents come that way.
    boolean rawBytes = arrayType == byte[].class && held.equals(new TVMType("uint8"));
    if (rank < 0 && !rawBytes) {
      throw new Mismatch(
          "a "
              + held
              + " tensor cannot be read as "
              + arrayType.getSimpleName()
              + " without loss; use an array of its type, or convert it in Python");
    }
    if (tensor.size() > Integer.MAX_VALUE - 8) {
      throw new Mismatch(tensor + " is too large for one Java array; use buffer(offset, length)");
    }
    Object array = Array.newInstance(arrayType.getComponentType(), (int) tensor.size());
    forEachPiece(
        tensor,
        rank <= 0
            ? (piece, start, count) -> get(piece, array, start, count)
            : (piece, start, count) -> widen(piece, held, array, start, count));
    return arrayType.cast(array);
  }

  private static void forEachPiece(NDArrayBase tensor, Piece action) {
    int width = tensor.dtype().numOfBytes;
    Storage memory = API.retain(tensor);
    try {
      for (long start = 0; start < tensor.size(); start += Storage.PIECE_BYTES / width) {
        int count = (int) Math.min(Storage.PIECE_BYTES / width, tensor.size() - start);
        action.accept(memory.window(start * width, count * width), (int) start, count);
      }
    } finally {
      memory.release();
    }
  }

  public static void put(Object array, int start, int count, ByteBuffer target) {
    if (array instanceof float[] floats) {
      target.asFloatBuffer().put(floats, start, count);
    } else if (array instanceof double[] doubles) {
      target.asDoubleBuffer().put(doubles, start, count);
    } else if (array instanceof long[] longs) {
      target.asLongBuffer().put(longs, start, count);
    } else if (array instanceof int[] ints) {
      target.asIntBuffer().put(ints, start, count);
    } else if (array instanceof short[] shorts) {
      target.asShortBuffer().put(shorts, start, count);
    } else if (array instanceof char[] chars) {
      target.asCharBuffer().put(chars, start, count);
    } else if (array instanceof byte[] bytes) {
      target.put(bytes, start, count);
    } else {
      for (int i = 0; i < count; i++) {
        target.put(i, (byte) (((boolean[]) array)[start + i] ? 1 : 0));
      }
    }
  }

  public static void get(ByteBuffer source, Object array, int start, int count) {
    if (array instanceof float[] floats) {
      source.asFloatBuffer().get(floats, start, count);
    } else if (array instanceof double[] doubles) {
      source.asDoubleBuffer().get(doubles, start, count);
    } else if (array instanceof long[] longs) {
      source.asLongBuffer().get(longs, start, count);
    } else if (array instanceof int[] ints) {
      source.asIntBuffer().get(ints, start, count);
    } else if (array instanceof short[] shorts) {
      source.asShortBuffer().get(shorts, start, count);
    } else if (array instanceof char[] chars) {
      source.asCharBuffer().get(chars, start, count);
    } else if (array instanceof byte[] bytes) {
      source.get(bytes, start, count);
    } else {
      for (int i = 0; i < count; i++) {
        ((boolean[]) array)[start + i] = source.get(i) != 0;
      }
    }
  }

  private static void widen(ByteBuffer source, TVMType type, Object array, int start, int count) {
    for (int i = 0; i < count; i++) {
      if (array instanceof double[] doubles) {
        doubles[start + i] = real(source, type, i);
      } else if (array instanceof float[] floats) {
        floats[start + i] = (float) real(source, type, i);
      } else if (array instanceof long[] longs) {
        long value = longs[start + i] = integer(source, type, i);
        if (value < 0 && type.typeCode == TVMType.UINT) {
          throw new Mismatch(
                  Long.toUnsignedString(value) + " does not fit a long; read buffer() instead")
              .atIndex(start + i);
        }
      } else if (array instanceof int[] ints) {
        ints[start + i] = (int) integer(source, type, i);
      } else if (array instanceof short[] shorts) {
        shorts[start + i] = (short) integer(source, type, i);
      } else {
        ((char[]) array)[start + i] = (char) integer(source, type, i);
      }
    }
  }

  private static long integer(ByteBuffer source, TVMType type, int index) {
    long value =
        switch (type.bits) {
          case 8 -> source.get(index);
          case 16 -> source.getShort(2 * index);
          case 32 -> source.getInt(4 * index);
          default -> source.getLong(8 * index);
        };
    return type.typeCode == TVMType.INT ? value : value & (-1L >>> (64 - type.bits));
  }

  private static double real(ByteBuffer source, TVMType type, int index) {
    if (type.typeCode == TVMType.BFLOAT) {
      return Float.intBitsToFloat(source.getShort(2 * index) << 16);
    }
    if (type.typeCode != TVMType.FLOAT) {
      return integer(source, type, index);
    }
    return type.bits == 32 ? source.getFloat(4 * index) : half(source.getShort(2 * index));
  }

  /** Float.float16ToFloat needs Java 20. */
  private static double half(short bits) {
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double magnitude =
        switch (exponent) {
          case 0 -> Math.scalb((double) fraction, -24);
          case 31 -> fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
          default -> Math.scalb(1024.0 + fraction, exponent - 25);
        };
    return bits < 0 ? -magnitude : magnitude;
  }
}
