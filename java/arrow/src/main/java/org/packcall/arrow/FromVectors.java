package org.packcall.arrow;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.packcall.internal.table.Column;
import org.packcall.internal.table.Columns;
import org.packcall.internal.tensor.DirectStorage;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;

/** Describes vectors as columns, over the same memory. */
final class FromVectors {
  /** Holds a count on a buffer of Arrow's. */
  private static final class Held extends Storage {
    private final ArrowBuf buffer;

    Held(ArrowBuf buffer) {
      buffer.getReferenceManager().retain();
      this.buffer = buffer;
      Columns.BORROWED.merge(location(), 1, Integer::sum);
    }

    @Override
    public ByteBuffer window(long offset, int length) {
      return buffer.nioBuffer(offset, length).order(ByteOrder.nativeOrder());
    }

    @Override
    public Location location() {
      return new Location(Location.PROCESS, buffer.memoryAddress());
    }

    @Override
    public void free() {
      Columns.BORROWED.compute(location(), (start, count) -> count == 1 ? null : count - 1);
      buffer.close();
    }
  }

  private final List<Storage> held = new ArrayList<>();
  private final DictionaryProvider dictionaries;

  private FromVectors(DictionaryProvider dictionaries) {
    this.dictionaries = dictionaries;
  }

  static Columns columns(VectorSchemaRoot root, DictionaryProvider dictionaries) {
    FromVectors from = new FromVectors(dictionaries);
    try {
      return new Columns(
          Column.struct(root.getRowCount(), from.all(root.getFieldVectors())), from.held);
    } catch (RuntimeException failure) {
      from.held.forEach(Storage::release);
      throw failure instanceof Mismatch mismatch ? mismatch.in("toTable") : failure;
    }
  }

  private List<Column> all(List<FieldVector> vectors) {
    return vectors.stream().map(this::column).toList();
  }

  private Column column(FieldVector vector) {
    Field field = vector.getField();
    List<String> type = TypeNames.nameOf(field.getType());
    if (type == null) {
      throw new Mismatch(
          "column '"
              + field.getName()
              + "' is of "
              + field.getType()
              + ", which a table lacks; use its plain form, such as Utf8 for LargeUtf8");
    }
    List<Column> children = all(vector.getChildrenFromFields());
    if (field.getDictionary() != null) {
      Dictionary values = dictionaries.lookup(field.getDictionary().getId());
      if (values == null || !type.get(0).equals("int32")) {
        throw new Mismatch(
            "column '"
                + field.getName()
                + "' is a category; give its dictionary, and indexes of 32 bits");
      }
      type = List.of("dictionary", "");
      children = List.of(column(values.getVector()));
    }
    List<Column.Bytes> buffers = new ArrayList<>();
    for (ArrowBuf buffer : vector.getFieldBuffers()) {
      buffers.add(bytes(buffer, field.getName()));
    }
    if (buffers.isEmpty()) {
      buffers.add(null);
    }
    int nulls = type.get(0).equals("null") ? vector.getValueCount() : Column.UNCOUNTED;
    return new Column(
        field.getName(),
        type.get(0),
        type.get(1),
        field.isNullable(),
        vector.getValueCount(),
        nulls,
        buffers,
        children);
  }

  private Column.Bytes bytes(ArrowBuf buffer, String column) {
    long size = Math.min(buffer.readableBytes(), buffer.capacity());
    if (size > DirectStorage.MAX_BYTES) {
      throw new Mismatch("column '" + column + "' is over 2 GiB; slice the root");
    } else if (size == 0) { // an empty vector may lack the offset that Arrow's format asks for
      held.add(DirectStorage.allocate(8, true));
      return new Column.Bytes(held.get(held.size() - 1), 8);
    }
    held.add(new Held(buffer));
    return new Column.Bytes(held.get(held.size() - 1), (int) size);
  }
}
