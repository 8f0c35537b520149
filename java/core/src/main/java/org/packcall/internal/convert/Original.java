package org.packcall.internal.convert;

/**
 * A Java value that Python gives to a Java method. The method gets it as it is if it can, and else
 * a conversion of what the table makes of it.
 */
public final class Original {
  /** The name of the extension that carries a number or char with the name of its Java type. */
  static final String SCALAR = "packcall.Scalar";

  public final Object object;

  /** Whether {@link #object} is a box that stands for a primitive. */
  public final boolean isPrimitive;

  final Object plain;

  Original(Object object, boolean isPrimitive, Object plain) {
    this.object = object;
    this.isPrimitive = isPrimitive;
    this.plain = plain;
  }

  /** {@code type} is the simple name of a primitive or of its box. */
  static Original scalar(Object type, Object plain) {
    Object box =
        switch (String.valueOf(type)) {
          case "byte", "Byte" -> Coercions.of(byte.class).convert(plain);
          case "short", "Short" -> Coercions.of(short.class).convert(plain);
          case "int", "Integer" -> Coercions.of(int.class).convert(plain);
          case "float", "Float" -> Coercions.of(float.class).convert(plain);
          case "char", "Character" -> Coercions.of(char.class).convert(plain);
          default -> plain;
        };
    boolean isPrimitive = String.valueOf(type).matches("[a-z]+");
    return new Original(box, isPrimitive, PlainValues.unwrap(box));
  }

  /** The Java object that an argument stands for. */
  public static Object objectOf(Object argument) {
    return argument instanceof Original original
        ? original.object
        : argument instanceof Loan loan ? loan.source : Coercions.unwrap(argument);
  }
}
