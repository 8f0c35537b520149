package org.packcall;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;

/** The bytes of one message: a small direct buffer, and a larger one when that is outgrown. */
class Frame {
  private static final int KEPT_SPILL_BYTES = 256 << 10;

  final ByteBuffer home;
  private long homeAddress;
  private ByteBuffer keptSpill;
  // A large buffer serves a run of large calls, until the next collection frees it.
  private WeakReference<ByteBuffer> largeSpill = new WeakReference<>(null);
  private CharBuffer chars;
  private ByteBuffer charsOwner;
  private char[] scratch = new char[128];

  ByteBuffer buffer;
  int position;

  /** The end of what may be read. */
  int limit;

  Frame(ByteBuffer home) {
    this.home = home.order(ByteOrder.nativeOrder());
    this.buffer = this.home;
  }

  /** Where the current buffer is. Only the in-process transport may ask. */
  final long address() {
    if (buffer != home) {
      return Native.address(buffer);
    }
    return homeAddress != 0 ? homeAddress : (homeAddress = Native.address(home));
  }

  final void shrink() {
    if (buffer != home) {
      buffer = home;
      charsOwner = null;
      chars = null;
    }
  }

  /** Makes room for {@code count} more bytes, and returns the offset of the first. */
  final int reserve(long count) {
    int at = position;
    if (count > buffer.capacity() - at) {
      grow(at + count);
    }
    position = at + (int) count;
    return at;
  }

  private void grow(long needed) {
    if (needed > Wire.MAX_MESSAGE_BYTES) {
      throw new Mismatch(
          "the values of one call are limited to 2 GiB; pass bulk data as an NDArray");
    }
    ByteBuffer larger =
        keptSpill != null && keptSpill.capacity() >= needed ? keptSpill : largeSpill.get();
    if (larger == null || larger.capacity() < needed) {
      int capacity =
          (int) Math.min(Wire.MAX_MESSAGE_BYTES, Math.max(needed, 2L * buffer.capacity()));
      larger = ByteBuffer.allocateDirect(capacity).order(ByteOrder.nativeOrder());
      if (capacity <= KEPT_SPILL_BYTES) {
        keptSpill = larger;
      } else {
        largeSpill = new WeakReference<>(larger);
      }
    }
    buffer = larger.put(0, buffer, 0, position);
  }

  final void putByte(int value) {
    int at = reserve(1);
    buffer.put(at, (byte) value);
  }

  final void putInt(int value) {
    int at = reserve(4);
    buffer.putInt(at, value);
  }

  final void putLong(long value) {
    int at = reserve(8);
    buffer.putLong(at, value);
  }

  final void putTagged(byte tag, int value) {
    int at = reserve(5);
    buffer.put(at, tag).putInt(at + 1, value);
  }

  final void putTaggedLong(byte tag, long value) {
    int at = reserve(9);
    buffer.put(at, tag).putLong(at + 1, value);
  }

  final void putBytes(byte[] bytes) {
    int at = reserve(bytes.length);
    buffer.put(at, bytes);
  }

  final void putCounted(byte[] bytes) {
    putInt(bytes.length);
    putBytes(bytes);
  }

  /** Writes the UTF-16 units as they are, so that a lone surrogate survives. */
  final void putChars(String text) {
    int length = text.length();
    reserve(position & 1);
    int at = reserve(2L * length);
    if (length <= 12) {
      for (int i = 0; i < length; i++) {
        buffer.putChar(at + 2 * i, text.charAt(i));
      }
      return;
    }
    if (scratch.length < length && scratch.length < 4096) {
      scratch = new char[4096];
    }
    for (int done = 0; done < length; done += scratch.length) {
      int count = Math.min(scratch.length, length - done);
      text.getChars(done, done + count, scratch, 0);
      chars().put(at / 2 + done, scratch, 0, count);
    }
  }

  private CharBuffer chars() {
    if (charsOwner != buffer) {
      charsOwner = buffer;
      chars = buffer.asCharBuffer();
    }
    return chars;
  }

  /** Moves past {@code count} bytes, and returns the offset of the first. */
  final int take(long count) {
    int at = position;
    if (count < 0 || count > limit - at) {
      throw Wire.malformed("it ends too soon");
    }
    position = at + (int) count;
    return at;
  }

  final byte getByte() {
    return buffer.get(take(1));
  }

  final int getInt() {
    return buffer.getInt(take(4));
  }

  final long getLong() {
    return buffer.getLong(take(8));
  }

  /** A number of items, each of a byte at least, so that a false one allocates nothing. */
  final int getCount() {
    int count = getInt();
    if (count < 0 || count > limit - position) {
      throw Wire.malformed("it ends too soon");
    }
    return count;
  }

  final byte[] getBytes(int count) {
    int at = take(count);
    byte[] bytes = new byte[count];
    buffer.get(at, bytes);
    return bytes;
  }

  final String getChars(int count) {
    take(position & 1);
    int at = take(2L * count);
    char[] units = new char[count];
    chars().get(at / 2, units);
    return new String(units);
  }
}
