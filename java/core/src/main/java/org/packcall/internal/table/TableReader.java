package org.packcall.internal.table;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.packcall.TVMValue;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.ContainerCoercions;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.Mapper;
import org.packcall.internal.convert.Property;
import org.packcall.internal.convert.RecordShape;
import org.packcall.internal.convert.Shape;
import org.packcall.internal.wire.Mismatch;

/** Copies a table's rows or columns to Java's types. The caller holds a count on the table. */
public final class TableReader {
  private TableReader() {}

  /** Whether a row fits the type, and not just one cell. */
  public static boolean isRow(JavaType type) {
    return Shape.of(type.raw()) != null || Map.class.isAssignableFrom(type.raw());
  }

  public static List<Object> rows(Column all, JavaType type) {
    return list(all, rowReader(all, type));
  }

  private static List<Object> list(Column all, IntFunction<Object> reader) {
    List<Object> rows = new ArrayList<>(all.length());
    for (int row = 0; row < all.length(); row++) {
      rows.add(reader.apply(row));
    }
    return rows;
  }

  /** To an array or a collection. A series is one column, whose cells are never taken for rows. */
  public static Object all(Column all, JavaType container, boolean isSeries) {
    JavaType item = container.item();
    boolean isOneColumn = all.children().size() == 1 && !isRow(item);
    if (isSeries && !isRow(item) || isOneColumn && !isSequence(item) && !takesAnything(item)) {
      return values(all.children().get(0), container);
    }
    return ContainerCoercions.filled(container, rows(all, item));
  }

  private static boolean takesAnything(JavaType type) {
    return type.raw() == Object.class || type.raw() == TVMValue.class;
  }

  private static boolean isSequence(JavaType type) {
    return type.raw() != byte[].class && type.raw().isArray()
        || Collection.class.isAssignableFrom(type.raw());
  }

  public static Object column(Column all, String name, JavaType container) {
    Column column = find(all, name, RecordShape.snakeCase(name));
    if (column == null) {
      throw new Mismatch("there is no column '" + name + "'; the table has " + all.childNames());
    }
    return values(column, container);
  }

  private static Object values(Column column, JavaType container) {
    Cells.Span bulk = Cells.bulk(column, container);
    return bulk != null
        ? bulk.read(0, column.length())
        : ContainerCoercions.filled(container, list(column, cells(column, container.item())));
  }

  private static Column find(Column all, String name, String snakeName) {
    Column exact = all.child(name);
    return exact != null ? exact : all.child(snakeName);
  }

  private static IntFunction<Object> cells(Column column, JavaType type) {
    IntFunction<Object> plain = Cells.of(column, type);
    Coercion coercion = Coercions.of(type);
    boolean isPrimitive = type.raw().isPrimitive();
    return row -> {
      try {
        Object value = plain.apply(row);
        if (value == null && isPrimitive) {
          throw new Mismatch(
              "this is null, which %s cannot hold; use %s, or fill it in"
                  .formatted(type.raw(), ArgumentCoercion.boxOf(type.raw()).getSimpleName()));
        }
        return coercion.convert(value);
      } catch (Mismatch mismatch) {
        throw column.at(row, mismatch);
      }
    };
  }

  private static IntFunction<Object> rowReader(Column all, JavaType type) {
    List<Column> columns = all.children();
    Shape shape = Shape.of(type.raw());
    if (shape != null && !Mapper.handles(type.raw())) {
      return built(all, type, shape);
    } else if (isRow(type) || takesAnything(type) || Mapper.handles(type.raw())) {
      IntFunction<Object> maps = Cells.of(all, type);
      Coercion coercion = Coercions.of(type);
      return numbered(row -> coercion.convert(maps.apply(row)));
    } else if (columns.size() == 1
        && (!isSequence(type) || columns.get(0).type().endsWith("list"))) {
      return cells(columns.get(0), type);
    } else if (isSequence(type)) {
      List<IntFunction<Object>> cells =
          columns.stream().map(each -> cells(each, type.item())).toList();
      return row ->
          ContainerCoercions.filled(type, cells.stream().map(each -> each.apply(row)).toList());
    }
    throw new Mismatch(
        "expected one column of %s, got a table with %s; select one, or ask for records"
            .formatted(type.raw().getSimpleName(), all.childNames()));
  }

  private static IntFunction<Object> numbered(IntFunction<Object> reader) {
    return row -> {
      try {
        return reader.apply(row);
      } catch (Mismatch mismatch) {
        RuntimeException located = mismatch.in("row " + row);
        throw new Mismatch(located.getMessage(), located.getCause());
      }
    };
  }

  private static IntFunction<Object> built(Column all, JavaType type, Shape shape) {
    shape.checkWritable(name -> all.child(name) != null);
    List<IntFunction<Object>> fields = new ArrayList<>();
    for (Property property : shape.writable()) {
      JavaType field = type.member(property.type());
      Column column = find(all, property.name(), property.snakeName());
      if (column != null) {
        fields.add(cells(column, field));
      } else if (Property.mayBeMissing(field.raw())) {
        fields.add(row -> Coercions.of(field).convert(null));
      } else if (all.length() > 0 || !all.children().isEmpty()) {
        throw new Mismatch(
            "%s needs the column '%s', but the table has only %s; add it, or make it Optional"
                .formatted(type.raw().getSimpleName(), property.snakeName(), all.childNames()));
      }
    }
    Object[] values = new Object[fields.size()];
    IntFunction<Object> construct = numbered(row -> shape.construct(values));
    return row -> {
      for (int i = 0; i < values.length; i++) {
        values[i] = fields.get(i).apply(row);
      }
      return construct.apply(row);
    };
  }
}
