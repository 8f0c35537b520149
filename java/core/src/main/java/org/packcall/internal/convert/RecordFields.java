package org.packcall.internal.convert;

import static org.packcall.internal.util.OwnMethods.findStatic;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.packcall.internal.util.OwnMethods;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/**
 * Moves a record's fields to and from a message with no array and no boxes between. For each record
 * class the steps are joined into one method handle, which the JIT compiles as a whole.
 */
final class RecordFields {
  private RecordFields() {}

  /** (ValueWriter, Object record) to void, from the record's accessors. */
  static MethodHandle writer(MethodHandle[] accessors, String[] names) {
    return writer(accessors, names, 0, accessors.length);
  }

  // By halves, as the JIT inlines only so deep.
  private static MethodHandle writer(MethodHandle[] accessors, String[] names, int from, int to) {
    if (to - from > 1) {
      int middle = (from + to) / 2;
      return MethodHandles.foldArguments(
          writer(accessors, names, middle, to), writer(accessors, names, from, middle));
    }
    if (from == to) {
      return MethodHandles.empty(
          MethodType.methodType(void.class, ValueWriter.class, Object.class));
    }
    Class<?> declared = accessors[from].type().returnType();
    Class<?> type = declared == String.class ? declared : OwnMethods.widened(declared);
    MethodHandle write =
        type.isPrimitive()
            ? OwnMethods.find(ValueWriter.class, "write", void.class, type)
            : findStatic(
                    RecordFields.class, "write", void.class, String.class, ValueWriter.class, type)
                .bindTo(names[from]);
    return MethodHandles.filterArguments(
        write, 1, accessors[from].asType(MethodType.methodType(type, Object.class)));
  }

  static void write(String field, ValueWriter out, String text) {
    try {
      out.writeString(text);
    } catch (Mismatch mismatch) {
      throw mismatch.atField(field);
    }
  }

  static void write(String field, ValueWriter out, Object value) {
    try {
      out.write(value);
    } catch (Mismatch mismatch) {
      throw mismatch.atField(field);
    }
  }

  /** (ValueReader) to Object: reads the fields in order, and passes them to {@code constructor}. */
  static MethodHandle reader(MethodHandle constructor, Coercion[] coercions, String[] names) {
    MethodHandle[] fields = new MethodHandle[coercions.length];
    for (int i = 0; i < fields.length; i++) {
      Class<?> declared = constructor.type().parameterType(i);
      String method =
          switch (declared.getName()) {
            case "long" -> "readLong";
            case "int" -> "readInt";
            case "double" -> "readDouble";
            case "boolean" -> "readBoolean";
            case "java.lang.String" -> "readString";
            default -> "read";
          };
      Class<?> type = method.equals("read") ? Object.class : declared;
      MethodHandle read =
          findStatic(
              RecordFields.class, method, type, String.class, Coercion.class, ValueReader.class);
      fields[i] =
          MethodHandles.insertArguments(read, 0, names[i], coercions[i])
              .asType(MethodType.methodType(declared, ValueReader.class));
    }
    return MethodHandles.permuteArguments(
        MethodHandles.filterArguments(constructor, 0, fields),
        MethodType.methodType(Object.class, ValueReader.class),
        new int[fields.length]);
  }

  static Object read(String field, Coercion coercion, ValueReader reader) {
    try {
      return coercion.read(reader);
    } catch (Mismatch mismatch) {
      throw mismatch.atField(field);
    }
  }

  // Each takes the usual tag itself, and leaves any other, and its error, to the coercion.

  static long readLong(String field, Coercion coercion, ValueReader reader) {
    return reader.in.skipIf(Wire.INT) ? reader.in.getLong() : (Long) read(field, coercion, reader);
  }

  static int readInt(String field, Coercion coercion, ValueReader reader) {
    int start = reader.in.position;
    if (reader.in.skipIf(Wire.INT)) {
      long number = reader.in.getLong();
      if (number == (int) number) {
        return (int) number;
      }
      reader.in.position = start;
    }
    return (Integer) read(field, coercion, reader);
  }

  static double readDouble(String field, Coercion coercion, ValueReader reader) {
    return reader.in.skipIf(Wire.FLOAT)
        ? Double.longBitsToDouble(reader.in.getLong())
        : (Double) read(field, coercion, reader);
  }

  static boolean readBoolean(String field, Coercion coercion, ValueReader reader) {
    return !reader.in.skipIf(Wire.FALSE)
        && (reader.in.skipIf(Wire.TRUE) || (Boolean) read(field, coercion, reader));
  }

  static String readString(String field, Coercion coercion, ValueReader reader) {
    return reader.in.skipIf(Wire.LATIN1)
        ? reader.in.getLatin1()
        : (String) read(field, coercion, reader);
  }
}
