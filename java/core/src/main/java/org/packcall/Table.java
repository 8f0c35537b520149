package org.packcall;

import java.lang.reflect.Type;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Scope;
import org.packcall.internal.table.Column;
import org.packcall.internal.table.Columns;
import org.packcall.internal.table.SqlRows;
import org.packcall.internal.table.TableReader;
import org.packcall.internal.table.TableWriter;
import org.packcall.internal.wire.Mismatch;

/**
 * Named, typed, nullable columns in Arrow's memory layout. Python gets a {@code pyarrow.Table}, or
 * the pandas or polars frame that its hint names; {@code value.as(Table.class)} takes any of them.
 *
 * <p>A table never changes, is safe from any thread, and outlives the Python that made it. Its
 * memory is off the heap: close it, or leave it to the collector. A value that does not fit throws
 * {@link IllegalArgumentException}, which names the column and the row.
 */
public final class Table implements AutoCloseable {
  final Claim claim;
  private final Column all;

  /** Takes over a count. */
  Table(Columns columns) {
    claim = new Claim(this, Scope.LOCAL, columns, false, "the table");
    all = columns.all;
  }

  /**
   * Makes a column of each component of a record, or property of a bean, named in snake_case.
   *
   * @param <T> the rows' class
   * @param rows which are copied
   * @param type gives the columns, even if there are no rows
   * @return the table
   */
  public static <T> Table of(Iterable<? extends T> rows, Class<T> type) {
    return checked("Table.of", () -> new Table(TableWriter.ofRows(rows, JavaType.of(type))));
  }

  /**
   * Reads the rest of a query's result. Its labels become names in snake_case.
   *
   * @param result which is left open
   * @return the table
   * @throws SQLException if the driver does
   */
  public static Table of(ResultSet result) throws SQLException {
    return new Table(new SqlRows(result).read(Integer.MAX_VALUE));
  }

  /**
   * Reads a query's result a part at a time, as the stream is read. The driver may need {@code
   * setFetchSize} not to load all of it.
   *
   * @param result which is left open
   * @param rows the most in one table
   * @return tables with the same columns; the driver's failure is an IllegalStateException's cause
   * @throws SQLException if the columns cannot be described
   */
  public static Stream<Table> batches(ResultSet result, int rows) throws SQLException {
    if (rows < 1) {
      throw new IllegalArgumentException("batches of " + rows + " rows: give 1 or more");
    }
    return new SqlRows(result).batches(rows).map(Table::new);
  }

  /** {@return a builder, to make a table column by column} */
  public static Builder builder() {
    return new Builder();
  }

  /** {@return the number of rows} */
  public int rowCount() {
    return all.length();
  }

  /** {@return the columns' names, in order} */
  public List<String> columnNames() {
    return all.children().stream().map(Column::name).toList();
  }

  /**
   * Copies the rows out. Columns that the class lacks are ignored.
   *
   * @param <T> the rows' class
   * @param type a record, a bean or {@code Map}; for a table of one column, also its values' class
   * @return a new list
   */
  public <T> List<T> toList(Class<T> type) {
    return read("toList", () -> TableReader.rows(all, JavaType.of(type)));
  }

  /**
   * As {@link #toList(Class)}, for a generic type.
   *
   * @param <T> the rows' type
   * @param type names it
   * @return a new list
   */
  public <T> List<T> toList(TypeRef<T> type) {
    return read("toList", () -> TableReader.rows(all, JavaType.of(type.type)));
  }

  /**
   * Copies a column out.
   *
   * @param <T> an array
   * @param name the column's
   * @param type such as {@code double[].class}, {@code Long[].class} or {@code float[][].class}
   * @return its values
   */
  public <T> T column(String name, Class<T> type) {
    return read("column", () -> TableReader.column(all, name, JavaType.of(type)));
  }

  /**
   * As {@link #column(String, Class)}, for a collection.
   *
   * @param <T> such as {@code List<LocalDate>}
   * @param name the column's
   * @param type names the collection
   * @return its values
   */
  public <T> T column(String name, TypeRef<T> type) {
    return read("column", () -> TableReader.column(all, name, JavaType.of(type.type)));
  }

  @SuppressWarnings("unchecked")
  private <T> T read(String place, Supplier<Object> reading) {
    Counted held = claim.retain();
    try {
      return (T) checked(place, reading);
    } finally {
      held.release();
      java.lang.ref.Reference.reachabilityFence(this);
    }
  }

  private static <T> T checked(String place, Supplier<T> work) {
    try {
      return work.get();
    } catch (Mismatch mismatch) {
      throw mismatch.in(place);
    }
  }

  /** Frees the memory, once Python has let go of it too. It may be called again. */
  @Override
  public void close() {
    claim.release();
    Columns.settle();
  }

  @Override
  public String toString() {
    return "Table(" + rowCount() + " rows, " + all.children() + ")";
  }

  /** Collects columns of one length. Their names stay as they are given. */
  public static final class Builder {
    private final List<Consumer<TableWriter>> columns = new ArrayList<>();

    private Builder() {}

    /**
     * Adds a column, which is copied by {@link #build}.
     *
     * @param name its name
     * @param array such as a {@code double[]}, a {@code String[]} or, for lists, an {@code int[][]}
     * @return this
     */
    public Builder column(String name, Object array) {
      if (!array.getClass().isArray()) {
        throw new IllegalArgumentException(
            "column '" + name + "': give an array, or a collection and the class of its values");
      }
      return add(name, array, array.getClass().getComponentType());
    }

    /**
     * Adds a column from a collection.
     *
     * @param <T> the values' class
     * @param name its name
     * @param values any may be null, unless the class is a primitive
     * @param type their class
     * @return this
     */
    public <T> Builder column(String name, Collection<? extends T> values, Class<T> type) {
      return add(name, values, type);
    }

    /**
     * Adds a column of a generic type.
     *
     * @param <T> the values' type
     * @param name its name
     * @param values any may be null
     * @param type names their type
     * @return this
     */
    public <T> Builder column(String name, Collection<? extends T> values, TypeRef<T> type) {
      return add(name, values, type.type);
    }

    /**
     * Adds a column of vectors that all have one length.
     *
     * @param name its name
     * @param vectors such as a {@code float[][]}, with a vector or null for each row
     * @param length that of every vector
     * @return this
     */
    public Builder vectors(String name, Object[] vectors, int length) {
      Objects.requireNonNull(name, "name");
      if (!vectors.getClass().getComponentType().isArray() || length < 1) {
        throw new IllegalArgumentException(
            "column '" + name + "': give an array of arrays, and a length of 1 or more");
      }
      columns.add(table -> table.addVectors(name, vectors, length));
      return this;
    }

    private Builder add(String name, Object values, Type type) {
      Objects.requireNonNull(name, "name");
      Objects.requireNonNull(values, "values");
      columns.add(table -> table.addValues(name, values, JavaType.of(type)));
      return this;
    }

    /** {@return a table of the columns so far} */
    public Table build() {
      return checked(
          "build",
          () ->
              new Table(
                  TableWriter.write(table -> columns.forEach(column -> column.accept(table)))));
    }
  }
}
