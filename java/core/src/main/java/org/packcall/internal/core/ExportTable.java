package org.packcall.internal.core;

import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Map;
import org.packcall.Function;
import org.packcall.internal.wire.Wire;

/**
 * The Java objects that one Python process holds; HandleTable in handles.h is the twin. An id is
 * (generation, slot). An entry lives until every holder has released it and every message in which
 * a holder sent it back has arrived, since a release can overtake such a message.
 */
public final class ExportTable {
  static final class Entry {
    final long id;
    final Object object;

    /** What a call invokes, once there has been one. */
    Function.Callback adapted;

    private int holders;
    private int travelling;

    private Entry(long id, Object object) {
      this.id = id;
      this.object = object;
    }
  }

  private final Map<Object, Entry> byObject = new IdentityHashMap<>();
  private volatile Entry[] entries = new Entry[64];
  private long[] vacantIds = new long[64];
  private int vacantCount;
  private int used;

  /** Adds a holder. A tensor's memory comes with a count, which the entry takes over. */
  synchronized long add(Object object) {
    Entry entry = object instanceof Counted ? null : byObject.get(object);
    if (entry == null) {
      entry = new Entry(vacantCount > 0 ? vacantIds[--vacantCount] : 1L << 32 | used++, object);
      if (used > entries.length) {
        entries = Arrays.copyOf(entries, 2 * used);
        vacantIds = Arrays.copyOf(vacantIds, 2 * used);
      }
      entries[(int) entry.id] = entry;
      if (!(object instanceof Counted)) {
        byObject.put(object, entry);
      }
    }
    entry.holders++;
    return entry.id;
  }

  /** Null if stale. It needs no lock: the message that carried the id came after the entry. */
  Entry find(long id) {
    Entry[] current = entries;
    int slot = (int) id;
    Entry entry = slot >= 0 && slot < current.length ? current[slot] : null;
    return entry != null && entry.id == id ? entry : null;
  }

  /** Null if stale. */
  public Object get(long id) {
    Entry entry = find(id);
    return entry == null ? null : entry.object;
  }

  /** Counts the arrival of a handle that was sent back. Null if stale. */
  Object comeHome(long id) {
    return update(id, 0, -1);
  }

  void release(long id, int timesSentHome) {
    update(id, -1, timesSentHome);
  }

  private Object update(long id, int holders, int travelling) {
    Entry entry;
    synchronized (this) {
      entry = find(id);
      if (entry == null) {
        return null;
      }
      if (entry.holders + holders < 0) {
        throw Wire.malformed("a handle is released more often than it was sent");
      }
      entry.holders += holders;
      entry.travelling += travelling;
      if (entry.holders != 0 || entry.travelling != 0) {
        return entry.object;
      }
      entries[(int) id] = null;
      vacantIds[vacantCount++] = id + ((id >>> 32 == 0xffffffffL ? 2L : 1L) << 32);
      if (!(entry.object instanceof Counted)) {
        byObject.remove(entry.object);
      }
    }
    if (entry.object instanceof Counted memory) {
      memory.release();
    }
    return entry.object;
  }

  /** Lets go of everything, as the holder has died. */
  public void clear() {
    Entry[] dropped;
    synchronized (this) {
      dropped = entries;
      entries = new Entry[dropped.length];
      byObject.clear();
    }
    for (Entry entry : dropped) {
      if (entry != null && entry.object instanceof Counted memory) {
        memory.release();
      }
    }
  }
}
