package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import java.util.stream.BaseStream;
import org.packcall.Device;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.NDArrayBase;
import org.packcall.PythonException;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.Table;
import org.packcall.internal.bind.BoundClass;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.bind.Members;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Message;
import org.packcall.internal.table.Column;
import org.packcall.internal.table.Columns;
import org.packcall.internal.table.TableWriter;
import org.packcall.internal.tensor.Elements;
import org.packcall.internal.tensor.Slice;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.PerClass;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** Java values to a message, by the conversion table in docs/values.md. */
public final class ValueWriter {
  /** Makes an object cross as a bare handle, for the library's own Python code. */
  public record Token(Object object) {}

  /** Makes an object cross as a Java object, even if the table has a row for it. */
  public record AsObject(Object object) {}

  /** Makes records or beans cross as a table, which lasts no longer than the message needs it. */
  public record Rows(Iterable<?> rows, JavaType type) {
    /** From beans, or from the fields of records with that key. Null if they are neither. */
    public static Rows of(List<?> rows, String key) {
      Class<?> type = key != null ? RecordShape.seenWithKey(key) : rows.get(0).getClass();
      if (type == null || Shape.of(type) == null) {
        return null;
      }
      return new Rows(
          key == null ? rows : rows.stream().map(Coercions.of(type)::convert).toList(),
          JavaType.of(type));
    }
  }

  private interface Encoder {
    void write(ValueWriter writer, Object value);
  }

  /** A record of primitives and strings, which cannot contain itself. */
  private record FlatRecord(RecordShape shape) implements Encoder {
    @Override
    public void write(ValueWriter writer, Object record) {
      writer.writeRecord(shape, record);
    }
  }

  private static final int MAX_ERROR_TEXT = 4096;
  private static volatile PerClass<Encoder> encoders = newEncoders();

  private final Message out;
  private RecordShape firstSchema;
  private final List<RecordShape> otherSchemas = new ArrayList<>();
  private final List<Object> ancestors = new ArrayList<>();

  private boolean measures;
  private Repeats repeats;

  public ValueWriter(Message out) {
    this.out = out;
  }

  /** Called when a converter is added. */
  static void forgetEncoders() {
    encoders = newEncoders();
  }

  private static PerClass<Encoder> newEncoders() {
    return new PerClass<>() {
      @Override
      public Encoder compute(Class<?> type) {
        return encoderFor(type);
      }
    };
  }

  public void reset() {
    if (!ancestors.isEmpty()) { // left by a StackOverflowError
      ancestors.clear();
    }
    if (firstSchema != null) {
      firstSchema = null;
      otherSchemas.clear();
    }
  }

  void write(long number) {
    out.putTaggedLong(Wire.INT, number);
  }

  public void write(double number) {
    out.putTaggedLong(Wire.FLOAT, Double.doubleToRawLongBits(number));
  }

  public void write(boolean flag) {
    out.putByte(flag ? Wire.TRUE : Wire.FALSE);
  }

  void writeString(String textOrNull) {
    if (textOrNull == null) {
      out.putByte(Wire.NONE);
    } else if (out.position > Repeats.FROM_BYTES
        && textOrNull.length() > 100
        && measures
        && ancestors.size() < Wire.MAX_NESTING) {
      writeMeasured((writer, text) -> writer.out.putString((String) text), textOrNull);
    } else {
      out.putString(textOrNull);
    }
  }

  public void write(Object value) {
    if (value instanceof Long number) {
      write(number.longValue());
    } else if (value instanceof Integer number) {
      write(number.longValue());
    } else if (value instanceof String text) {
      writeString(text);
    } else if (value instanceof Double number) {
      write(number.doubleValue());
    } else if (value == null) {
      out.putByte(Wire.NONE);
    } else if (value instanceof Boolean flag) {
      write(flag.booleanValue());
    } else if (value instanceof TVMValue packed) {
      writePacked(packed);
    } else {
      writeNested(value);
    }
  }

  private void writeNested(Object value) {
    Encoder encoder = encoders.get(value.getClass());
    if (encoder instanceof FlatRecord flat && ancestors.size() < Wire.MAX_NESTING) {
      writeRecord(flat.shape, value);
    } else if (ancestors.isEmpty()) {
      writeOutermost(encoder, value);
    } else if (out.position > Repeats.FROM_BYTES && measures) {
      writeMeasured(encoder, value);
    } else {
      writeAsAncestor(encoder, value);
    }
  }

  private void writeOutermost(Encoder encoder, Object value) {
    int position = out.position;
    int handles = out.outgoing.size();
    RecordShape first = firstSchema;
    int schemas = otherSchemas.size();
    boolean isWhole;
    measures = true;
    try {
      writeAsAncestor(encoder, value);
      isWhole = repeats == null || repeats.skipped == 0;
    } finally {
      measures = false;
      repeats = null;
    }
    if (!isWhole) {
      out.position = position;
      out.dropOutgoing(handles);
      firstSchema = first;
      otherSchemas.subList(schemas, otherSchemas.size()).clear();
      writeAsAncestor(encoder, value);
    }
  }

  private void writeMeasured(Encoder encoder, Object value) {
    if (repeats == null) {
      repeats = new Repeats();
    }
    if (!repeats.skip(value, out.position)) {
      long start = out.position + repeats.skipped;
      writeAsAncestor(encoder, value);
      repeats.note(value, out.position + repeats.skipped - start);
    }
  }

  private void writeAsAncestor(Encoder encoder, Object value) {
    for (int i = ancestors.size() - 1; i >= 0; i--) {
      if (ancestors.get(i) == value) {
        throw new Mismatch(
            "this " + value.getClass().getName() + " contains itself, so it cannot be copied");
      }
    }
    if (ancestors.size() == Wire.MAX_NESTING) {
      throw new Mismatch("values may nest " + Wire.MAX_NESTING + " deep at most; flatten this one");
    }
    ancestors.add(value);
    try {
      encoder.write(this, value);
    } finally {
      ancestors.remove(ancestors.size() - 1);
    }
  }

  private static Encoder encoderFor(Class<?> type) {
    if (type == byte[].class) {
      return (writer, bytes) -> {
        writer.out.putByte(Wire.BYTES);
        writer.out.putCounted((byte[]) bytes);
      };
    }
    if (type == Token.class) {
      return (writer, token) -> writer.out.attach(Wire.TOKEN, ((Token) token).object(), null, "");
    }
    if (type == AsObject.class) {
      return (writer, value) -> {
        Object object = ((AsObject) value).object();
        writer.writeObject(Wire.OBJECT, object, Members.describe(object.getClass()));
      };
    }
    if (type == Message.Gift.class) {
      return (writer, value) -> {
        Message.Gift gift = (Message.Gift) value;
        writer.out.attach(Wire.TENSOR, gift.info(), gift.memory(), null);
      };
    }
    if (type == Table.class) {
      return (writer, table) -> writer.writeTable(() -> API.retain((Table) table));
    }
    if (type == Rows.class) {
      return (writer, value) ->
          writer.writeTable(() -> TableWriter.ofRows(((Rows) value).rows(), ((Rows) value).type()));
    }
    if (type == Column.Bytes.class) {
      return (writer, value) -> {
        Column.Bytes bytes = (Column.Bytes) value;
        TensorInfo info =
            new TensorInfo(
                API.elementType(TVMType.UINT, 8), new long[] {bytes.size()}, Device.cpu(), true);
        writer.out.attach(Wire.TENSOR, info, Slice.frozen(bytes.memory()), null);
      };
    }
    if (type == RecordValue.class) {
      return (writer, record) -> writer.write(((RecordValue) record).forSending());
    }
    if (type.isArray()) {
      return type.getComponentType().isPrimitive()
          ? ValueWriter::writePrimitiveArray
          : (writer, array) -> writer.writeItems(Wire.LIST, Arrays.asList((Object[]) array));
    }
    if (BoundClass.isGenerated(type)) {
      return (writer, bound) -> writer.write(BoundClass.sourceOf(bound));
    }
    ConverterTable.Converter converter = ConverterTable.forClass(type);
    if (converter != null) {
      return (writer, value) -> writer.writeExtension(converter.name(), converter.encode(value));
    }
    if (Mapper.alwaysHandles(type)) {
      Mapper mapper = Mapper.current();
      return (writer, value) -> writer.write(mapper.toPlain(value));
    }
    if (PlainValues.isWrapper(type)) {
      return (writer, value) -> writer.write(PlainValues.unwrap(value));
    }
    if (Enum.class.isAssignableFrom(type)) {
      String key = RecordShape.typeKey(type.isEnum() ? type : type.getSuperclass());
      return (writer, value) ->
          writer.writeExtension(ConverterTable.ENUM, List.of(key, ((Enum<?>) value).name()));
    }
    if (List.class.isAssignableFrom(type) || Set.class.isAssignableFrom(type)) {
      byte tag = List.class.isAssignableFrom(type) ? Wire.LIST : Wire.SET;
      return (writer, items) -> writer.writeItems(tag, (Collection<?>) items);
    }
    if (Map.class.isAssignableFrom(type)) {
      return (writer, map) -> writer.writeMap((Map<?, ?>) map);
    }
    if (type.isRecord() && !Function.Callback.class.isAssignableFrom(type)) {
      RecordShape shape = RecordShape.of(type);
      return shape.isFlat
          ? new FlatRecord(shape)
          : (writer, record) -> writer.writeRecord(shape, record);
    }
    if (Throwable.class.isAssignableFrom(type)) {
      return (writer, error) -> writer.writeError((Throwable) error);
    }
    byte kind = handleKind(type);
    String name = kind == Wire.FUNCTION ? Callbacks.nameOf(type) : Members.describe(type);
    return (writer, object) -> writer.writeObject(kind, object, name);
  }

  private void writeObject(byte kind, Object object, String name) {
    boolean isPlain = out.scope.isPlain && kind != Wire.FUNCTION;
    out.attach(kind, object, null, isPlain ? name + Members.PLAIN : name);
  }

  private static byte handleKind(Class<?> type) {
    if (Function.Callback.class.isAssignableFrom(type) || Callbacks.isLambda(type)) {
      return Wire.FUNCTION;
    }
    if (Iterator.class.isAssignableFrom(type) || BaseStream.class.isAssignableFrom(type)) {
      return Wire.ITERATOR;
    }
    return CompletionStage.class.isAssignableFrom(type) ? Wire.FUTURE : Wire.OBJECT;
  }

  private void writePacked(TVMValue value) {
    try {
      if (value instanceof NDArrayBase tensor) {
        out.attach(Wire.TENSOR, API.info(tensor), API.retain(tensor), null);
      } else if (value instanceof Device device) {
        writeExtension(ConverterTable.DEVICE, List.of(device.deviceType, device.deviceId));
      } else if (API.claim(value) == null) {
        write(API.plain(value));
      } else if (value instanceof Function function && API.isLocal(function)) {
        out.attach(Wire.FUNCTION, API.callback(function), null, API.name(function));
      } else if (API.claim(value).scope.transport == out.scope.transport) {
        out.attach(Wire.HOME, null, API.claim(value).retain(), null);
      } else {
        API.claim(value).check();
        throw new Mismatch(
            API.claim(value).label()
                + " belongs to another interpreter or pool; pass its data, or a Java callback that"
                + " calls it");
      }
    } catch (IllegalStateException released) {
      throw new Mismatch(released.getMessage(), released);
    } finally {
      Reference.reachabilityFence(value);
    }
  }

  private void writeTable(Supplier<Columns> hold) {
    Columns columns;
    try {
      columns = hold.get();
    } catch (IllegalStateException closed) {
      throw new Mismatch(closed.getMessage(), closed);
    }
    try {
      writeExtension(Columns.EXTENSION, columns.payload());
    } finally {
      columns.release();
    }
  }

  private void writePrimitiveArray(Object array) {
    try (NDArray copy = Elements.toTensor(array, null)) {
      writePacked(copy);
    }
  }

  private void writeExtension(String name, Object payload) {
    out.putByte(Wire.EXTENSION);
    write(name);
    write(payload);
  }

  /** The count is written last, as a concurrent collection's size can change under way. */
  private void writeItems(byte tag, Collection<?> items) {
    out.putTagged(tag, 0);
    int countAt = out.position - 4;
    int count = 0;
    try {
      for (Object item : items) {
        write(item);
        count++;
      }
    } catch (Mismatch mismatch) {
      throw mismatch.atIndex(count);
    }
    out.buffer.putInt(countAt, count);
  }

  private void writeMap(Map<?, ?> map) {
    out.putTagged(Wire.MAP, 0);
    int countAt = out.position - 4;
    int count = 0;
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      try {
        write(entry.getKey());
        write(entry.getValue());
      } catch (Mismatch mismatch) {
        throw mismatch.atKey(Descriptions.key(entry.getKey()));
      }
      count++;
    }
    out.buffer.putInt(countAt, count);
  }

  private void writeRecord(RecordShape shape, Object record) {
    if (shape == firstSchema) {
      out.putTagged(Wire.RECORD, 0);
    } else {
      writeSchema(shape);
    }
    shape.writeFields(this, record);
    out.putByte(Wire.NONE);
  }

  /** A schema is spelled out the first time that a message has it. */
  private void writeSchema(RecordShape shape) {
    if (firstSchema == null) {
      firstSchema = shape;
      out.putTagged(Wire.RECORD, 0);
    } else if (otherSchemas.contains(shape)) {
      out.putTagged(Wire.RECORD, 1 + otherSchemas.indexOf(shape));
      return;
    } else {
      otherSchemas.add(shape);
      out.putTagged(Wire.RECORD, otherSchemas.size());
    }
    out.putCounted(shape.schema);
  }

  private void writeError(Throwable error) {
    String text = error.getClass().getName();
    try {
      text += error.getMessage() == null ? "" : ": " + error.getMessage();
    } catch (RuntimeException broken) {
      text += ": <getMessage() failed>";
    }
    Counted original = error instanceof PythonException python ? API.retainOriginal(python) : null;
    text = text.substring(0, Math.min(text.length(), MAX_ERROR_TEXT));
    out.attach(Wire.ERROR, error, original, text + '\0' + Members.lineageOf(error.getClass()));
  }
}
