package org.packcall.internal.tensor;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.core.Scope;

/**
 * Tensor memory in a direct buffer. Only the collector can free one, so those that are released are
 * kept, up to a limit, for the next tensor of the same size.
 */
public final class DirectStorage extends Storage {
  private static final int ALIGNMENT = 64;
  static final int MAX_BYTES = Integer.MAX_VALUE - 4 * ALIGNMENT;
  private static final long MAX_SPARE_BYTES = 64 << 20;
  private static final int MAX_SPARES = 256;

  private static final Map<Integer, ArrayDeque<ByteBuffer>> SPARES = new LinkedHashMap<>();
  private static long spareBytes;
  private static int spareCount;

  private final ByteBuffer memory;
  private volatile boolean reusable;
  private Location location;

  private DirectStorage(ByteBuffer memory, boolean reusable) {
    this.memory = memory;
    this.reusable = reusable;
  }

  public static DirectStorage wrap(ByteBuffer memory) {
    return new DirectStorage(memory, false);
  }

  static DirectStorage allocate(int bytes, boolean zeroed) {
    int size = Math.max(ALIGNMENT, (bytes + ALIGNMENT - 1) & -ALIGNMENT);
    ByteBuffer spare = takeSpare(size);
    if (spare != null) {
      for (int i = 0; zeroed && i < size; i += 8) {
        spare.putLong(i, 0);
      }
      return new DirectStorage(spare, true);
    }
    ByteBuffer root = ByteBuffer.allocateDirect(size + ALIGNMENT);
    Counted weight =
        new Counted() {
          @Override
          public void free() {
            Pressure.LOCAL.subtract(size);
          }
        };
    new Claim(root, Scope.LOCAL, weight, false, "a buffer");
    Pressure.LOCAL.add(size);
    return new DirectStorage(root.alignedSlice(ALIGNMENT).slice(0, size), true);
  }

  private static synchronized ByteBuffer takeSpare(int size) {
    ArrayDeque<ByteBuffer> spares = SPARES.get(size);
    if (spares == null) {
      return null;
    }
    ByteBuffer spare = spares.pop();
    if (spares.isEmpty()) {
      SPARES.remove(size);
    }
    spareBytes -= size;
    spareCount--;
    return spare;
  }

  private static synchronized void keepSpare(ByteBuffer spare) {
    SPARES.computeIfAbsent(spare.capacity(), size -> new ArrayDeque<>(4)).push(spare);
    spareBytes += spare.capacity();
    spareCount++;
    while (spareBytes > MAX_SPARE_BYTES || spareCount > MAX_SPARES) {
      takeSpare(SPARES.keySet().iterator().next());
    }
  }

  @Override
  public ByteBuffer window(long offset, int length) {
    return memory.slice((int) offset, length).order(ByteOrder.nativeOrder());
  }

  @Override
  public ByteBuffer escape(long offset, int length) {
    reusable = false;
    return window(offset, length);
  }

  @Override
  public Location location() {
    if (location == null) {
      long address = Buffers.address(memory);
      location = address == 0 ? super.location() : new Location(Location.PROCESS, address);
    }
    return location;
  }

  @Override
  public boolean isPrivate() {
    return hasOneHolder() && reusable;
  }

  @Override
  public void checkOpen() {
    if (!reusable && Buffers.isClosed(memory)) {
      throw new IllegalStateException(
          "the NDArray wraps a buffer whose Arena has been closed; keep that open while the"
              + " tensor is in use");
    }
  }

  @Override
  public void free() {
    if (reusable && memory.capacity() <= MAX_SPARE_BYTES) {
      keepSpare(memory);
    }
  }
}
