package org.packcall.internal.util;

import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.packcall.internal.util.Buffers.Region;

/**
 * Lends memory to tensors and large messages. What comes back is kept for a moment, since fresh
 * pages cost more than a call does.
 */
public final class Regions {
  private static final int SMALLEST_BYTES = 64;
  private static final long MAX_SPARE_BYTES = 128 << 20;
  private static final int MAX_SPARES = 1024;

  /** Those of one size. */
  private static final class Shelf {
    final ArrayDeque<Region> spares = new ArrayDeque<>(4);

    /** How many have lain there since the last trim. */
    int untouched;
  }

  private static final Map<Integer, Shelf> SHELVES = new LinkedHashMap<>();
  private static long spareBytes;
  private static volatile int spareCount;

  private Regions() {}

  /** At least so many bytes, in native order, and not zeroed. */
  public static Region take(int bytes) {
    int step = Math.max(SMALLEST_BYTES, Integer.highestOneBit(bytes) / 8);
    int size = (int) Math.min(Math.max(1L, bytes) + step - 1 & -step, Integer.MAX_VALUE - 128);
    Region region = takeSpare(size);
    if (region == null) {
      region = Buffers.allocate(size);
      region.buffer.order(ByteOrder.nativeOrder());
    }
    return region;
  }

  /** Null unless there is one with this very capacity. */
  public static synchronized Region takeSpare(int capacity) {
    Shelf shelf = SHELVES.get(capacity);
    Region spare = shelf == null ? null : shelf.spares.pollFirst();
    if (spare != null) {
      shelf.untouched = Math.min(shelf.untouched, shelf.spares.size());
      spareBytes -= capacity;
      spareCount--;
    }
    return spare;
  }

  public static void giveBack(Region region) {
    if (!keep(region)) {
      region.free();
    }
  }

  private static synchronized boolean keep(Region region) {
    int capacity = region.buffer.capacity();
    if (spareBytes + capacity > MAX_SPARE_BYTES || spareCount == MAX_SPARES) {
      return false;
    }
    Shelf shelf = SHELVES.get(capacity);
    if (shelf == null) {
      SHELVES.put(capacity, shelf = new Shelf());
    }
    shelf.spares.addFirst(region);
    spareBytes += capacity;
    spareCount++;
    return true;
  }

  public static boolean hasSpares() {
    return spareCount > 0;
  }

  /** Frees those that nobody has wanted since the last time. */
  public static void trim() {
    List<Region> unwanted = new ArrayList<>();
    synchronized (Regions.class) {
      for (Shelf shelf : SHELVES.values()) {
        for (; shelf.untouched > 0; shelf.untouched--) {
          Region spare = shelf.spares.removeLast();
          spareBytes -= spare.buffer.capacity();
          spareCount--;
          unwanted.add(spare);
        }
        shelf.untouched = shelf.spares.size();
      }
    }
    for (Region region : unwanted) {
      region.free();
    }
  }
}
