package org.packcall.internal.table;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.Property;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;

/** Makes a table, and frees what it has written if that fails. */
public final class TableWriter {
  private final List<Storage> held = new ArrayList<>();
  private final List<String> names = new ArrayList<>();
  private final List<ColumnWriter> columns = new ArrayList<>();
  final ColumnTypes types = new ColumnTypes(held);

  private TableWriter() {}

  public static Columns write(Consumer<TableWriter> content) {
    TableWriter table = new TableWriter();
    try {
      content.accept(table);
      List<Column> finished = new ArrayList<>();
      for (int i = 0; i < table.columns.size(); i++) {
        finished.add(table.columns.get(i).finish(table.names.get(i)));
      }
      return new Columns(
          Column.struct(finished.isEmpty() ? 0 : finished.get(0).length(), finished), table.held);
    } catch (RuntimeException | Error failure) {
      table.held.forEach(Storage::release);
      throw failure;
    }
  }

  public static Columns ofRows(Iterable<?> rows, JavaType type) {
    return write(table -> table.addRows(rows, type));
  }

  private void addRows(Iterable<?> rows, JavaType type) {
    types.rows = rows instanceof Collection<?> counted ? counted.size() : 0;
    Property[] properties = ColumnTypes.propertiesOf(type.raw()).toArray(Property[]::new);
    for (Property property : properties) {
      add(property.snakeName(), types.ofProperty(type, property));
    }
    int number = 0;
    for (Object row : rows) {
      if (!type.raw().isInstance(row)) {
        throw new Mismatch(
            "row %d is %s; give a %s for every row"
                .formatted(
                    number,
                    row == null ? "null" : "a " + row.getClass().getSimpleName(),
                    type.raw().getSimpleName()));
      }
      for (int i = 0; i < properties.length; i++) {
        try {
          columns.get(i).append(properties[i].of(row));
        } catch (Mismatch | ClassCastException failure) {
          throw located(i, failure);
        }
      }
      number++;
    }
  }

  ColumnWriter add(String name, ColumnWriter column) {
    names.add(name);
    columns.add(column);
    return column;
  }

  /** For a failure in that column's next row. */
  Mismatch located(int column, RuntimeException failure) {
    Mismatch problem =
        failure instanceof Mismatch mismatch
            ? mismatch
            : new Mismatch(
                "this is not of the column's type ("
                    + failure.getMessage()
                    + "); give values of one type");
    return Column.at(names.get(column), columns.get(column).count, problem);
  }

  /** {@code values} is an array or a collection. */
  public void addValues(String name, Object values, JavaType type) {
    fill(name, values, () -> types.writer(type));
  }

  public void addVectors(String name, Object[] vectors, int length) {
    JavaType vector = JavaType.of(vectors.getClass().getComponentType());
    fill(name, vectors, () -> types.vectors(vector.item(), length));
  }

  private void fill(String name, Object values, Supplier<ColumnWriter> writer) {
    types.rows =
        values instanceof Collection<?> items
            ? items.size()
            : java.lang.reflect.Array.getLength(values);
    ColumnWriter column;
    try {
      column = add(name, writer.get());
    } catch (Mismatch mismatch) {
      throw mismatch.atField(name);
    }
    try {
      column.appendAll(values);
    } catch (Mismatch | ClassCastException failure) {
      throw located(columns.size() - 1, failure);
    }
  }
}
