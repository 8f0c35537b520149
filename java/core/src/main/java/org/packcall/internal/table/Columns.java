package org.packcall.internal.table;

import static org.packcall.internal.Access.API;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.packcall.NDArray;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Peer;
import org.packcall.internal.core.Scope;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;

/** A table's memory, and its form in a message; _convert/arrow.py is the other half. */
public final class Columns extends Counted {
  /** The name of the extension that carries a table. */
  public static final String EXTENSION = "org.packcall.Table";

  /** The buffers of Arrow's allocators that tables or Python hold: how often, by their start. */
  public static final Map<Storage.Location, Integer> BORROWED = new ConcurrentHashMap<>();

  public final Column all;
  private final List<Storage> held;

  /** Takes over a count on each of {@code held}, unless it throws. */
  public Columns(Column all, List<Storage> held) {
    Set<String> names = new HashSet<>();
    for (Column column : all.children()) {
      if (!names.add(column.name())) {
        throw new Mismatch(
            "there are two columns called '" + column.name() + "'; rename or drop one");
      } else if (column.length() != all.length()) {
        throw new Mismatch(
            "column '%s' has %d rows, but '%s' has %d; give them one length"
                .formatted(
                    column.name(), column.length(), all.children().get(0).name(), all.length()));
      }
    }
    this.all = all;
    this.held = held;
  }

  /** Each buffer in it is a {@link Column.Bytes}, or null. */
  public Object payload() {
    return payload(all);
  }

  private static List<?> payload(Column column) {
    return List.of(
        column.name(),
        column.type(),
        column.detail(),
        column.nullable(),
        column.length(),
        column.nullCount(),
        column.buffers(),
        column.children().stream().map(Columns::payload).toList());
  }

  public static Columns of(Object payload) {
    List<Storage> held = new ArrayList<>();
    try {
      return new Columns(column((List<?>) payload, held), held);
    } catch (RuntimeException failure) {
      held.forEach(Storage::release);
      throw failure;
    }
  }

  private static Column column(List<?> parts, List<Storage> held) {
    List<Column.Bytes> buffers = new ArrayList<>();
    for (Object buffer : (List<?>) parts.get(6)) {
      try (NDArray tensor = (NDArray) buffer) {
        if (tensor != null) {
          held.add(uncounted(API.retain(tensor)));
        }
        buffers.add(
            tensor == null
                ? null
                : new Column.Bytes(
                    held.get(held.size() - 1), Math.toIntExact(API.info(tensor).byteCount())));
      }
    }
    return new Column(
        (String) parts.get(0),
        (String) parts.get(1),
        (String) parts.get(2),
        (Boolean) parts.get(3),
        Math.toIntExact((Long) parts.get(4)),
        Math.toIntExact((Long) parts.get(5)),
        buffers,
        ((List<?>) parts.get(7)).stream().map(child -> column((List<?>) child, held)).toList());
  }

  /** A buffer that Python only gives back takes no more memory, so it must prompt no collection. */
  private static Storage uncounted(Storage memory) {
    if (!BORROWED.isEmpty() && memory.keeper() != null && BORROWED.containsKey(memory.location())) {
      memory.keeper().discount();
    }
    return memory;
  }

  /**
   * For after a table has been closed. An allocator cannot be closed while its memory is held, so a
   * Python in this process must act at once on the releases that are waiting.
   */
  public static void settle() {
    if (!BORROWED.isEmpty()) {
      Scope.allOpen()
          .map(scope -> scope.transport)
          .filter(Peer.class::isInstance)
          .distinct()
          .forEach(peer -> ((Peer) peer).settle());
    }
  }

  @Override
  public void free() {
    held.forEach(Storage::release);
  }
}
