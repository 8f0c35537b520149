package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.util.List;
import org.packcall.ObjectRef;
import org.packcall.Table;
import org.packcall.internal.table.Columns;
import org.packcall.internal.table.TableReader;
import org.packcall.internal.wire.Wire;

/** To a {@link Table}; or to an array or collection, whose {@code usual} way takes no table. */
record TableCoercion(JavaType type, Coercion usual) implements Coercion {
  /** What Python makes of a frame or a series when it is asked. Whoever reads it closes it. */
  record Answer(Table table, boolean isSeries) {
    static Object of(Object payload) {
      List<?> pair = (List<?>) payload;
      return new Answer(API.table(Columns.of(pair.get(0))), (Boolean) pair.get(1));
    }
  }

  @Override
  public Object convert(Object given) {
    Object plain = given instanceof ObjectRef object ? Coercions.ask(object, wants()) : given;
    if (plain instanceof Answer answer && type.raw() == Table.class) {
      return answer.table;
    } else if (plain instanceof Answer answer) {
      try (Table table = answer.table) {
        return copy(table, answer.isSeries);
      }
    } else if (plain instanceof Table table && type.raw() != Table.class) {
      return copy(table, false);
    }
    return usual.convert(Coercions.isMissing(plain) ? null : plain);
  }

  private Object copy(Table table, boolean isSeries) {
    Columns columns = API.retain(table);
    try {
      return TableReader.all(columns.all, type, isSeries);
    } finally {
      columns.release();
    }
  }

  @Override
  public Object read(ValueReader reader) {
    return reader.isAt(Wire.LIST) ? usual.read(reader) : convert(reader.readPlain());
  }

  @Override
  public int wants() {
    return type.raw() == Table.class
        ? Wire.WANTS_ITEMS | Wire.WANTS_ROWS
        : TableReader.isRow(type.item()) ? Wire.WANTS_ROWS : Wire.WANTS_ITEMS;
  }

  @Override
  public boolean isTyped() {
    return usual.isTyped();
  }

  @Override
  public boolean copiesHandle() {
    return true;
  }
}
