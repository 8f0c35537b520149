package org.packcall.internal.convert;

import java.util.ArrayList;
import java.util.List;

/** A Python named tuple: a list that remembers its class and the names of its items. */
@SuppressWarnings("serial")
final class TupleValue extends ArrayList<Object> {
  final transient RecordValue.Schema schema;

  /** The payload is the class's name and the fields' names, joined by NUL, and then the items. */
  TupleValue(List<?> payload) {
    super(payload.subList(1, payload.size()));
    List<String> parts = List.of(((String) payload.get(0)).split("\0"));
    schema = new RecordValue.Schema(parts.subList(0, 1), parts.subList(1, parts.size()));
  }

  /** Spark and the like serialise results, for readers that may not have this class. */
  private Object writeReplace() {
    return new ArrayList<>(this);
  }
}
