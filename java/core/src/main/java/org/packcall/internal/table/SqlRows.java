package org.packcall.internal.table;

import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.packcall.internal.Failures;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.RecordShape;
import org.packcall.internal.wire.Mismatch;

/** Reads a JDBC result into tables. */
public final class SqlRows {
  private interface Getter {
    Object get(ResultSet result, int column) throws SQLException;
  }

  private record Kind(Class<?> type, Getter getter) {
    static Kind asked(Class<?> type) {
      return new Kind(type, (result, column) -> result.getObject(column, type));
    }
  }

  private record Source(String name, Kind kind, int scale) {}

  private final ResultSet result;
  private final List<Source> sources = new ArrayList<>();
  private long rowsRead;

  /** Some drivers throw if they are asked for a row again after the last. */
  private boolean ended;

  public SqlRows(ResultSet result) throws SQLException {
    this.result = result;
    ResultSetMetaData described = result.getMetaData();
    for (int i = 1; i <= described.getColumnCount(); i++) {
      int scale = described.getScale(i); // where there is none, drivers give all kinds of numbers
      sources.add(
          new Source(
              RecordShape.snakeCase(described.getColumnLabel(i)),
              kindOf(described, i),
              scale > 0 && scale < 38 ? scale : 0));
    }
  }

  private static Kind kindOf(ResultSetMetaData described, int column) throws SQLException {
    String name = String.valueOf(described.getColumnTypeName(column)).toLowerCase(Locale.ROOT);
    boolean isUnsigned = name.contains("unsigned");
    int type =
        name.equals("timestamptz")
            ? Types.TIMESTAMP_WITH_TIMEZONE
            : name.equals("uuid") ? Types.VARCHAR : described.getColumnType(column);
    Kind longs = new Kind(Long.class, ResultSet::getLong);
    Kind decimals = new Kind(BigDecimal.class, ResultSet::getBigDecimal);
    return switch (type) {
      case Types.BIT, Types.BOOLEAN ->
          described.getPrecision(column) > 1 && name.equals("bit")
              ? new Kind(String.class, ResultSet::getString)
              : new Kind(Boolean.class, ResultSet::getBoolean);
      case Types.TINYINT, Types.SMALLINT -> new Kind(Integer.class, ResultSet::getInt);
      case Types.INTEGER -> longs; // which may have 64 bits, or no sign
      case Types.BIGINT -> isUnsigned ? decimals : longs;
      case Types.REAL, Types.FLOAT, Types.DOUBLE -> new Kind(Double.class, ResultSet::getDouble);
      case Types.DECIMAL, Types.NUMERIC -> decimals;
      case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB ->
          new Kind(byte[].class, ResultSet::getBytes);
      case Types.DATE -> Kind.asked(LocalDate.class);
      case Types.TIME -> Kind.asked(LocalTime.class);
      case Types.TIMESTAMP -> Kind.asked(LocalDateTime.class);
      case Types.TIMESTAMP_WITH_TIMEZONE -> new Kind(Instant.class, SqlRows::instant);
      case Types.ARRAY, Types.STRUCT, Types.JAVA_OBJECT, Types.REF, Types.REF_CURSOR ->
          throw new IllegalArgumentException(
              "column '%s' is of the SQL type %s, which a table cannot read; cast or unnest it in the query"
                  .formatted(described.getColumnLabel(column), name));
      default -> new Kind(String.class, ResultSet::getString);
    };
  }

  private static Instant instant(ResultSet result, int column) throws SQLException {
    OffsetDateTime time = result.getObject(column, OffsetDateTime.class);
    return time == null ? null : time.toInstant();
  }

  public Columns read(int most) throws SQLException {
    try {
      return TableWriter.write(table -> fill(table, most));
    } catch (Mismatch mismatch) {
      throw mismatch.in(
          rowsRead == 0 ? "the query's result" : "the batch after " + rowsRead + " rows");
    }
  }

  private void fill(TableWriter table, int most) {
    List<ColumnWriter> columns = new ArrayList<>();
    for (Source source : sources) {
      columns.add(table.add(source.name, table.types.writer(JavaType.of(source.kind.type))));
      if (columns.get(columns.size() - 1) instanceof ColumnWriter.Decimals decimals) {
        decimals.scale = source.scale;
      }
    }
    int rows = 0;
    int index = 0;
    try {
      for (; rows < most && !(ended = ended || !result.next()); rows++) {
        for (index = 0; index < columns.size(); index++) {
          Object value = sources.get(index).kind.getter.get(result, index + 1);
          columns.get(index).append(result.wasNull() ? null : value);
        }
      }
    } catch (Mismatch mismatch) {
      throw table.located(index, mismatch);
    } catch (SQLException failure) {
      throw Failures.rethrow(failure); // which read declares
    }
    rowsRead += rows;
  }

  public Stream<Columns> batches(int rows) {
    Spliterator<Columns> batches =
        new Spliterators.AbstractSpliterator<>(Long.MAX_VALUE, Spliterator.ORDERED) {
          @Override
          public boolean tryAdvance(Consumer<? super Columns> action) {
            Columns batch;
            try {
              batch = read(rows);
            } catch (SQLException failure) {
              throw new IllegalStateException(
                  "cannot read the query's result: " + failure.getMessage(), failure);
            }
            if (batch.all.length() == 0) {
              batch.release();
              return false;
            }
            action.accept(batch);
            return true;
          }

          @Override
          public Spliterator<Columns> trySplit() {
            return null; // a split would hold a thousand batches at once
          }
        };
    return StreamSupport.stream(batches, false);
  }
}
