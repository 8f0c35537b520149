package org.packcall.internal.tensor;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.util.Buffers;
import org.packcall.internal.util.Buffers.Region;
import org.packcall.internal.util.Regions;

/** Tensor memory in this process: the library's own, or a buffer of the user's. */
public final class DirectStorage extends Storage {
  public static final int MAX_BYTES = Integer.MAX_VALUE - 256;

  private final ByteBuffer memory;

  /** Null if the memory is the user's. */
  private final Region region;

  private volatile boolean escaped;
  private Location location;

  private DirectStorage(ByteBuffer memory, Region region) {
    this.memory = memory;
    this.region = region;
  }

  public static DirectStorage wrap(ByteBuffer memory) {
    return new DirectStorage(memory, null);
  }

  public static DirectStorage allocate(int bytes, boolean zeroed) {
    Region region = Regions.take(bytes);
    for (int i = 0; zeroed && i < bytes; i += 8) {
      region.buffer.putLong(i, 0);
    }
    Pressure.LOCAL.add(region.buffer.capacity());
    return new DirectStorage(region.buffer, region);
  }

  @Override
  public ByteBuffer window(long offset, int length) {
    return memory.slice((int) offset, length).order(ByteOrder.nativeOrder());
  }

  @Override
  public ByteBuffer escape(long offset, int length) {
    escaped = true;
    ByteBuffer root = region == null ? null : region.newRoot();
    return (root == null ? memory : keptAliveBy(root)).slice((int) offset, length);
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
    return hasOneHolder() && region != null && !escaped;
  }

  @Override
  public void checkOpen() {
    if (region == null && Buffers.isClosed(memory)) {
      throw new IllegalStateException(
          "the NDArray wraps a buffer whose Arena has been closed; keep that open while the"
              + " tensor is in use");
    }
  }

  @Override
  public void free() {
    if (region == null) {
      return;
    }
    Pressure.LOCAL.subtract(memory.capacity());
    if (escaped) {
      region.free(); // a MemorySegment that has outlived its buffer then throws
    } else {
      Regions.giveBack(region);
    }
  }
}
