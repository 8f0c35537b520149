package org.packcall.internal.table;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.packcall.internal.convert.Property;
import org.packcall.internal.tensor.Elements;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;

/** Lays out values of one Java type as a column. {@link ColumnTypes} chooses the kind. */
abstract class ColumnWriter {
  final List<Storage> held;
  String type;
  String detail = "";
  boolean nullable = true;

  /** Gives the value that is stored for a given one, or null. */
  UnaryOperator<Object> prepare = UnaryOperator.identity();

  int count;
  private final BitSet missing = new BitSet();

  ColumnWriter(List<Storage> held, String type) {
    this.held = held;
    this.type = type;
  }

  final void append(Object given) {
    Object value = given == null ? null : prepare.apply(given);
    if (value != null) {
      put(value);
    } else if (nullable) {
      missing.set(count);
      skip();
    } else {
      throw new Mismatch("this is null, but the column is of a primitive; use its boxed class");
    }
    count++;
  }

  /** Fills the place that a missing parent has in it. */
  final void pad() {
    missing.set(count, nullable);
    skip();
    count++;
  }

  abstract void put(Object value);

  abstract void skip();

  /** Those after the validity. */
  List<Column.Bytes> buffers() {
    return List.of();
  }

  List<Column> children() {
    return List.of();
  }

  final Column finish(String name) {
    int nulls = missing.cardinality();
    missing.flip(0, count);
    List<Column.Bytes> buffers = new ArrayList<>(buffers());
    buffers.add(0, nulls == 0 ? null : Output.bitmap(held, missing, count));
    return new Column(name, type, detail, nullable, count, nulls, buffers, children());
  }

  static class Numbers extends ColumnWriter {
    final Output out;
    private final int width;
    private final ToLongFunction<Object> bits;

    Numbers(List<Storage> held, int rows, String type, int width, ToLongFunction<Object> bits) {
      super(held, type);
      out = new Output(held, (long) rows * width);
      this.width = width;
      this.bits = bits;
    }

    @Override
    void put(Object value) {
      try {
        store(bits.applyAsLong(value));
      } catch (ArithmeticException overflow) {
        throw new Mismatch(value + " is beyond the range of " + type + "; use null for it");
      }
    }

    @Override
    void skip() {
      store(0);
    }

    private void store(long number) {
      ByteBuffer room = out.room(width);
      switch (width) {
        case 8 -> room.putLong(number);
        case 4 -> room.putInt((int) number);
        case 2 -> room.putShort((short) number);
        default -> room.put((byte) number);
      }
    }

    @Override
    List<Column.Bytes> buffers() {
      return List.of(out.finish());
    }
  }

  /** Arrow has one zone for a column: the one that all its values have, and otherwise UTC. */
  static final class Moments extends Numbers {
    private ZoneId zone;

    Moments(List<Storage> held, int rows) {
      super(
          held,
          rows,
          "timestamp[us]",
          8,
          time -> ColumnTypes.micros(((ZonedDateTime) time).toInstant()));
      detail = "UTC";
    }

    @Override
    void put(Object value) {
      super.put(value);
      ZoneId own = ((ZonedDateTime) value).getZone().normalized();
      if (!own.equals(zone)) {
        boolean isPortable =
            zone == null && own.getId().matches("[+-]\\d\\d:\\d\\d|(?!SystemV)\\w+/.+");
        detail = isPortable ? own.getId() : "UTC";
        zone = own;
      }
    }
  }

  static final class Flags extends ColumnWriter {
    private final BitSet flags = new BitSet();

    Flags(List<Storage> held) {
      super(held, "bool");
    }

    @Override
    void put(Object value) {
      flags.set(count, (Boolean) value);
    }

    @Override
    void skip() {}

    @Override
    List<Column.Bytes> buffers() {
      return List.of(Output.bitmap(held, flags, count));
    }
  }

  static final class Blobs extends ColumnWriter {
    private final Output ends;
    private final Output data;

    Blobs(List<Storage> held, int rows, String type) {
      super(held, type);
      ends = new Output(held, 4L * rows + 4);
      data = new Output(held, 16L * rows);
      skip();
    }

    @Override
    void put(Object value) {
      byte[] bytes = value instanceof String text ? utf8(text) : (byte[]) value;
      data.room(bytes.length).put(bytes);
      skip();
    }

    private static byte[] utf8(String text) {
      for (int i = 0; i < text.length(); i++) {
        if (Character.isSurrogate(text.charAt(i))
            && Character.isBmpCodePoint(text.codePointAt(i++))) {
          throw new Mismatch(
              "this text has half a surrogate pair, which UTF-8 cannot hold; mend it");
        }
      }
      return text.getBytes(StandardCharsets.UTF_8);
    }

    @Override
    void skip() {
      ends.room(4).putInt(data.size());
    }

    @Override
    List<Column.Bytes> buffers() {
      return List.of(ends.finish(), data.finish());
    }
  }

  /** The column's scale is the largest of its values', so they are laid out at the end. */
  static final class Decimals extends ColumnWriter {
    private static final int NARROW_DIGITS = 38;
    private static final int WIDE_DIGITS = 76;

    int scale;
    private long wholeDigits;
    private final List<BigDecimal> values = new ArrayList<>();

    Decimals(List<Storage> held) {
      super(held, "decimal");
    }

    @Override
    void put(Object value) {
      BigDecimal number = (BigDecimal) value;
      scale = Math.max(scale, number.scale());
      wholeDigits = Math.max(wholeDigits, (long) number.precision() - number.scale());
      if (wholeDigits + scale > WIDE_DIGITS) {
        throw new Mismatch(
            "with this value the column needs over "
                + WIDE_DIGITS
                + " digits; round it with setScale");
      }
      values.add(number);
    }

    @Override
    void skip() {
      values.add(BigDecimal.ZERO);
    }

    @Override
    List<Column.Bytes> buffers() {
      boolean isWide = wholeDigits + scale > NARROW_DIGITS;
      type = isWide ? "decimal256" : "decimal128";
      detail = (isWide ? WIDE_DIGITS : NARROW_DIGITS) + "," + scale;
      int width = isWide ? 32 : 16;
      Output out = new Output(held, (long) width * count);
      for (BigDecimal value : values) {
        BigInteger digits = value.setScale(scale).unscaledValue();
        for (int shift = 0; shift < 8 * width; shift += 64) {
          out.room(8).putLong(digits.shiftRight(shift).longValue());
        }
      }
      return List.of(out.finish());
    }
  }

  /** Of arrays or collections. */
  static final class Lists extends ColumnWriter {
    private final ColumnWriter items;

    /** Null for vectors, which all have {@link #length} items. */
    private final Output ends;

    private final int length;

    Lists(List<Storage> held, int rows, String type, ColumnWriter items, int length) {
      super(held, type);
      this.items = items;
      this.length = length;
      ends = length == 0 ? new Output(held, 4L * rows + 4) : null;
      detail = length == 0 ? "" : Integer.toString(length);
      end();
    }

    @Override
    void put(Object value) {
      int first = items.count;
      try {
        items.appendAll(value);
      } catch (Mismatch mismatch) {
        throw mismatch.atIndex(items.count - first);
      }
      if (ends == null && items.count - first != length) {
        throw new Mismatch(
            "this vector has " + (items.count - first) + " items; give it " + length);
      }
      end();
    }

    @Override
    void skip() {
      for (int i = 0; i < length; i++) {
        items.pad();
      }
      end();
    }

    private void end() {
      if (ends != null) {
        ends.room(4).putInt(items.count);
      }
    }

    @Override
    List<Column.Bytes> buffers() {
      return ends == null ? List.of() : List.of(ends.finish());
    }

    @Override
    List<Column> children() {
      return List.of(items.finish(type.equals("map") ? "entries" : "item"));
    }
  }

  /** {@code values} is an array or an Iterable. */
  final void appendAll(Object values) {
    if (values instanceof Iterable<?> items) {
      items.forEach(this::append);
    } else if (values instanceof Object[] items) {
      appendAll(Arrays.asList(items));
    } else if (this instanceof Numbers numbers && !(values instanceof char[])) {
      int length = java.lang.reflect.Array.getLength(values);
      int bytes = (int) Math.min((long) length * numbers.width, Integer.MAX_VALUE);
      ByteBuffer room = numbers.out.room(bytes);
      Elements.put(values, 0, length, room.slice().order(ByteOrder.nativeOrder()));
      room.position(room.position() + bytes);
      count += length;
    } else {
      for (int i = 0; i < java.lang.reflect.Array.getLength(values); i++) {
        append(java.lang.reflect.Array.get(values, i));
      }
    }
  }

  static final class Structs extends ColumnWriter {
    private final List<Property> properties;
    private final List<ColumnWriter> fields;

    Structs(List<Storage> held, List<Property> properties, List<ColumnWriter> fields) {
      super(held, "struct");
      this.properties = properties;
      this.fields = fields;
    }

    @Override
    void put(Object value) {
      for (int i = 0; i < fields.size(); i++) {
        try {
          fields.get(i).append(properties.get(i).of(value));
        } catch (Mismatch mismatch) {
          throw mismatch.atField(properties.get(i).snakeName());
        }
      }
    }

    @Override
    void skip() {
      fields.forEach(ColumnWriter::pad);
    }

    @Override
    List<Column> children() {
      return IntStream.range(0, fields.size())
          .mapToObj(i -> fields.get(i).finish(properties.get(i).snakeName()))
          .toList();
    }
  }
}
