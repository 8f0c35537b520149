package org.packcall;

import java.util.Arrays;
import org.packcall.internal.wire.Wire;

/** The type of a tensor's elements, such as {@code new TVMType("float32")}. */
public final class TVMType {
  /** The code of signed integers. */
  public static final int INT = 0;

  /** The code of unsigned integers. */
  public static final int UINT = 1;

  /** The code of IEEE floating-point numbers. */
  public static final int FLOAT = 2;

  /** The code of bfloat16. */
  public static final int BFLOAT = 4;

  /** The code of complex numbers. */
  public static final int COMPLEX = 5;

  /** The code of booleans, which take a byte each. */
  public static final int BOOL = 6;

  private static final TVMType[] ALL = {
    new TVMType("float32", FLOAT, 32), new TVMType("float64", FLOAT, 64),
        new TVMType("int64", INT, 64),
    new TVMType("int32", INT, 32), new TVMType("int16", INT, 16), new TVMType("int8", INT, 8),
    new TVMType("uint8", UINT, 8), new TVMType("uint16", UINT, 16), new TVMType("uint32", UINT, 32),
    new TVMType("uint64", UINT, 64), new TVMType("float16", FLOAT, 16),
        new TVMType("bfloat16", BFLOAT, 16),
    new TVMType("bool", BOOL, 8), new TVMType("complex64", COMPLEX, 64),
        new TVMType("complex128", COMPLEX, 128)
  };

  /** One of the codes above, which are DLPack's. */
  public final int typeCode;

  /** The width of an element in bits. */
  public final int bits;

  /** The width of an element in bytes. */
  public final int numOfBytes;

  /** Always 1: there are no vector types. */
  public final int lanes = 1;

  private final String name;

  private TVMType(String name, int typeCode, int bits) {
    this.name = name;
    this.typeCode = typeCode;
    this.bits = bits;
    this.numOfBytes = bits / 8;
  }

  /**
   * Names a type as numpy does.
   *
   * @param name int8 to int64, uint8 to uint64, float16 to float64, bfloat16, complex64, complex128
   *     or bool; "int" and "float" mean 32 bits, as in TVM
   */
  public TVMType(String name) {
    this(
        named(
            name.equals("int") || name.equals("uint") || name.equals("float") ? name + 32 : name));
  }

  private TVMType(TVMType known) {
    this(known.name, known.typeCode, known.bits);
  }

  static TVMType named(String name) {
    for (TVMType type : ALL) {
      if (type.name.equals(name)) {
        return type;
      }
    }
    throw new IllegalArgumentException(
        "unknown element type '" + name + "'; use one of " + Arrays.toString(ALL));
  }

  static TVMType fromWire(int typeCode, int bits) {
    for (TVMType type : ALL) {
      if (type.typeCode == typeCode && type.bits == bits) {
        return type;
      }
    }
    throw Wire.malformed("unknown element type");
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof TVMType that && typeCode == that.typeCode && bits == that.bits;
  }

  @Override
  public int hashCode() {
    return typeCode << 8 | bits;
  }

  @Override
  public String toString() {
    return name;
  }
}
