package org.packcall.internal.table;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.packcall.internal.tensor.DirectStorage;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;

/** A buffer of a column that is being written. It grows, off the heap. */
final class Output {
  private final List<Storage> held;
  private final int place;
  private ByteBuffer bytes;

  /** Its memory is always in {@code held}, whose owner releases it. */
  Output(List<Storage> held, long expectedBytes) {
    this.held = held;
    place = held.size();
    int size = (int) Math.min(Math.max(expectedBytes, 64), DirectStorage.MAX_BYTES);
    held.add(DirectStorage.allocate(size, false));
    bytes = held.get(place).window(0, size);
  }

  /** Positioned at the end, with so many bytes free. */
  ByteBuffer room(int count) {
    if (bytes.remaining() < count) {
      long needed = (long) bytes.position() + count;
      if (needed > DirectStorage.MAX_BYTES) {
        throw new Mismatch("a column holds 2 GiB at most; make several tables");
      }
      int size = (int) Math.min(Math.max(needed, 2L * bytes.capacity()), DirectStorage.MAX_BYTES);
      Storage larger = DirectStorage.allocate(size, false);
      bytes = larger.window(0, size).put(bytes.flip());
      held.set(place, larger).release();
    }
    return bytes;
  }

  int size() {
    return bytes.position();
  }

  Column.Bytes finish() {
    return new Column.Bytes(held.get(place), size());
  }

  static Column.Bytes bitmap(List<Storage> held, BitSet bits, int count) {
    int size = (count + 7) / 8;
    Output out = new Output(held, size);
    out.room(size).put(Arrays.copyOf(bits.toByteArray(), size));
    return out.finish();
  }
}
