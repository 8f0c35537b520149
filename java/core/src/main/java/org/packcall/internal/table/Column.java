package org.packcall.internal.table;

import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;

/**
 * An array in Arrow's layout, with no offset. A whole table is one of type "struct".
 *
 * @param type pyarrow's name for it, without the parameters that {@code detail} has
 * @param detail a time zone, a vector's length, or a decimal's "precision,scale"; else empty
 * @param nullCount or {@link #UNCOUNTED}
 * @param buffers Arrow's, of which the first, the validity, is null if no value is missing
 * @param children a struct's fields, a list's items, a map's entries or a dictionary's values
 */
public record Column(
    String name,
    String type,
    String detail,
    boolean nullable,
    int length,
    int nullCount,
    List<Bytes> buffers,
    List<Column> children) {

  /** The validity tells; counting would take a pass over all the rows. */
  public static final int UNCOUNTED = -1;

  /** The start of some memory. It may be read while its {@link Columns} has a holder. */
  public record Bytes(Storage memory, int size) {
    public ByteBuffer window() {
      return memory.window(0, size);
    }
  }

  public static Column struct(int rows, List<Column> columns) {
    return new Column("", "struct", "", false, rows, 0, Collections.singletonList(null), columns);
  }

  boolean hasNulls() {
    if (nullCount != UNCOUNTED) {
      return nullCount > 0;
    }
    return BitSet.valueOf(buffer(0)).nextClearBit(0) < length;
  }

  ByteBuffer buffer(int index) {
    return buffers.get(index) == null ? ByteBuffer.allocate(0) : buffers.get(index).window();
  }

  /** Null if there is none. */
  Column child(String wanted) {
    return children.stream().filter(each -> each.name.equals(wanted)).findFirst().orElse(null);
  }

  String childNames() {
    String names = children.stream().map(Column::name).toList().toString();
    return names.length() > 500 ? names.substring(0, 500) + "..." : names;
  }

  /** Says where in this column the problem is. */
  Mismatch at(int row, Mismatch problem) {
    return at(name, row, problem);
  }

  static Mismatch at(String name, int row, Mismatch problem) {
    RuntimeException located = problem.in("column '" + name + "', row " + row);
    return new Mismatch(located.getMessage(), located.getCause());
  }

  @Override
  public String toString() {
    return name
        + ": "
        + type
        + (detail.isEmpty() ? "" : "(" + detail + ")")
        + (children.isEmpty() ? "" : children);
  }
}
