package org.packcall.arrow;

import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.ForeignAllocation;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.packcall.internal.table.Column;
import org.packcall.internal.table.Columns;

/** Makes vectors over a table's memory, which lasts until the last of them is closed. */
final class ToVectors {
  private final Columns columns;
  private final BufferAllocator allocator;
  private final DictionaryProvider.MapDictionaryProvider dictionaries;

  private ToVectors(
      Columns columns,
      BufferAllocator allocator,
      DictionaryProvider.MapDictionaryProvider dictionaries) {
    this.columns = columns;
    this.allocator = allocator;
    this.dictionaries = dictionaries;
  }

  /** Takes over a count on {@code columns}. {@code dictionaries} may be null. */
  static VectorSchemaRoot root(
      Columns columns,
      BufferAllocator allocator,
      DictionaryProvider.MapDictionaryProvider dictionaries) {
    ToVectors to = new ToVectors(columns, allocator, dictionaries);
    List<FieldVector> vectors = new ArrayList<>();
    try {
      for (Column column : columns.all.children()) {
        vectors.add(to.field(column).createVector(allocator));
        to.load(vectors.get(vectors.size() - 1), column);
      }
      return new VectorSchemaRoot(
          vectors.stream().map(FieldVector::getField).toList(), vectors, columns.all.length());
    } catch (RuntimeException failure) {
      vectors.forEach(FieldVector::close);
      throw failure;
    } finally {
      columns.release();
    }
  }

  private Field field(Column column) {
    if (!column.type().equals("dictionary")) {
      FieldType type = new FieldType(column.nullable(), TypeNames.typeOf(column), null);
      return new Field(column.name(), type, column.children().stream().map(this::field).toList());
    } else if (dictionaries == null) {
      throw new IllegalArgumentException(
          "column '"
              + column.name()
              + "' is a category; give toRoot a MapDictionaryProvider for its values");
    }
    FieldVector values = field(column.children().get(0)).createVector(allocator);
    long id = dictionaries.getDictionaryIds().stream().mapToLong(each -> each + 1).max().orElse(0);
    DictionaryEncoding encoding = new DictionaryEncoding(id, false, new ArrowType.Int(32, true));
    dictionaries.put(new Dictionary(values, encoding));
    load(values, column.children().get(0));
    return new Field(
        column.name(), new FieldType(column.nullable(), encoding.getIndexType(), encoding), null);
  }

  private void load(FieldVector vector, Column column) {
    List<ArrowBuf> buffers = new ArrayList<>();
    try {
      for (Column.Bytes bytes :
          column.type().equals("null") ? List.<Column.Bytes>of() : column.buffers()) {
        buffers.add(bytes == null || bytes.size() == 0 ? allocator.getEmpty() : wrap(bytes));
      }
      int nulls = column.buffers().get(0) == null ? 0 : column.nullCount();
      vector.loadFieldBuffers(new ArrowFieldNode(column.length(), nulls), buffers);
    } finally {
      buffers.forEach(ArrowBuf::close);
    }
    List<FieldVector> children = vector.getChildrenFromFields();
    for (int i = 0; i < children.size(); i++) {
      load(children.get(i), column.children().get(i));
    }
  }

  private ArrowBuf wrap(Column.Bytes bytes) {
    columns.retain();
    ForeignAllocation memory =
        new ForeignAllocation(bytes.size(), MemoryUtil.getByteBufferAddress(bytes.window())) {
          @Override
          protected void release0() {
            boolean isLast = columns.hasOneHolder();
            columns.release();
            if (isLast) {
              Columns.settle();
            }
          }
        };
    return allocator.wrapForeignAllocation(memory);
  }
}
