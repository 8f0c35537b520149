package org.packcall.internal.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.util.Arrays;
import org.packcall.internal.util.Buffers.Region;
import org.packcall.internal.util.Regions;

/** The bytes of one message: a small direct buffer, and a larger one when that is outgrown. */
public class Frame {
  private static final boolean IS_LITTLE_ENDIAN =
      ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;
  // Up to this length, a loop beats two bulk copies.
  private static final int SHORT_STRING = 20;

  public final ByteBuffer home;

  /** Where {@link #home} is, once a transport that shares addresses has found out; else 0. */
  public long homeAddress;

  private Region spill;

  /** A run of large messages starts each in the room that the last one came to need. */
  private int lastSpillBytes;

  private CharBuffer chars;
  private ByteBuffer charsOwner;
  private char[] scratch = new char[128];
  private final byte[] byteScratch = new byte[256];

  public ByteBuffer buffer;
  public int position;

  /** The end of what may be read. */
  public int limit;

  public Frame(ByteBuffer home) {
    this.home = home.order(ByteOrder.nativeOrder());
    this.buffer = this.home;
  }

  public final void shrink() {
    if (buffer != home) {
      buffer = home;
      charsOwner = null;
      chars = null;
      Region used = spill;
      spill = null;
      if (used != null) {
        lastSpillBytes = used.buffer.capacity();
        Regions.giveBack(used);
      }
    }
  }

  /** Makes room for {@code count} more bytes, and returns the offset of the first. */
  public final int reserve(long count) {
    int at = position;
    ensureRoom(count);
    position = at + (int) count;
    return at;
  }

  public final void ensureRoom(long count) {
    if (count > buffer.capacity() - position) {
      grow(position + count);
    }
  }

  private void grow(long needed) {
    if (needed > Wire.MAX_MESSAGE_BYTES) {
      throw new Mismatch(
          "the values of one call are limited to 2 GiB; pass bulk data as an NDArray");
    }
    Region larger = lastSpillBytes >= needed ? Regions.takeSpare(lastSpillBytes) : null;
    if (larger == null) {
      larger =
          Regions.take(
              (int) Math.min(Wire.MAX_MESSAGE_BYTES, Math.max(needed, 2L * buffer.capacity())));
    }
    int capacity = Math.min(larger.buffer.capacity(), Wire.MAX_MESSAGE_BYTES);
    ByteBuffer grown = larger.buffer.slice(0, capacity).order(ByteOrder.nativeOrder());
    grown.put(0, buffer, 0, position);
    shrink();
    spill = larger;
    buffer = grown;
  }

  /** The int that is stored as these bytes, each from 0 to 255. */
  public static int fourBytes(int first, int second, int third, int fourth) {
    int little = first | second << 8 | third << 16 | fourth << 24;
    return IS_LITTLE_ENDIAN ? little : Integer.reverseBytes(little);
  }

  /** The long that is stored as these ints. */
  public static long twoInts(int first, int second) {
    return IS_LITTLE_ENDIAN
        ? Integer.toUnsignedLong(first) | (long) second << 32
        : (long) first << 32 | Integer.toUnsignedLong(second);
  }

  public final void putByte(int value) {
    int at = reserve(1);
    buffer.put(at, (byte) value);
  }

  public final void putInt(int value) {
    int at = reserve(4);
    buffer.putInt(at, value);
  }

  final void putLong(long value) {
    int at = reserve(8);
    buffer.putLong(at, value);
  }

  public final void putTagged(byte tag, int value) {
    int at = reserve(5);
    buffer.put(at, tag).putInt(at + 1, value);
  }

  public final void putTaggedLong(byte tag, long value) {
    int at = reserve(9);
    buffer.put(at, tag).putLong(at + 1, value);
  }

  public final void putBytes(byte[] bytes) {
    int at = reserve(bytes.length);
    buffer.put(at, bytes);
  }

  public final void putCounted(byte[] bytes) {
    putInt(bytes.length);
    putBytes(bytes);
  }

  public final void putString(String text) {
    if (text.length() > SHORT_STRING || !putLatin1(text)) {
      putUtf16(text);
    }
  }

  /** False, with nothing written, if a character needs more than a byte. */
  private boolean putLatin1(String text) {
    int length = text.length();
    int at = reserve(5 + length);
    ByteBuffer target = buffer.put(at, Wire.LATIN1).putInt(at + 1, length);
    int seen = 0;
    for (int i = 0; i < length; i++) {
      char unit = text.charAt(i);
      seen |= unit;
      target.put(at + 5 + i, (byte) unit);
    }
    position = seen <= 0xff ? position : at;
    return seen <= 0xff;
  }

  /** Writes the units as they are, so that a lone surrogate survives. */
  private void putUtf16(String text) {
    int length = text.length();
    putTagged(Wire.UTF16, length);
    if ((position & 1) != 0) {
      putByte(0);
    }
    int at = reserve(2L * length);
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
  public final int take(long count) {
    int at = position;
    if (count < 0 || count > limit - at) {
      throw Wire.malformed("it ends too soon");
    }
    position = at + (int) count;
    return at;
  }

  /** Moves past the next byte if it is {@code tag}. */
  public final boolean skipIf(byte tag) {
    boolean found = position < limit && buffer.get(position) == tag;
    if (found) {
      position++;
    }
    return found;
  }

  /** Moves past the next bytes if they are the {@code expected} ones, with their count. */
  public final boolean skipIfCounted(byte[] expected) {
    int length = expected.length;
    if (length > byteScratch.length
        || limit - position < 4 + length
        || buffer.getInt(position) != length) {
      return false;
    }
    buffer.get(position + 4, byteScratch, 0, length);
    boolean found = Arrays.equals(expected, 0, length, byteScratch, 0, length);
    position += found ? 4 + length : 0;
    return found;
  }

  public final byte getByte() {
    return buffer.get(take(1));
  }

  public final int getInt() {
    return buffer.getInt(take(4));
  }

  public final long getLong() {
    return buffer.getLong(take(8));
  }

  /** A number of items, each of a byte at least, so that a false one allocates nothing. */
  public final int getCount() {
    int count = getInt();
    if (count < 0 || count > limit - position) {
      throw Wire.malformed("it ends too soon");
    }
    return count;
  }

  public final byte[] getBytes(int count) {
    int at = take(count);
    byte[] bytes = new byte[count];
    buffer.get(at, bytes);
    return bytes;
  }

  @SuppressWarnings(
      "deprecation") // this constructor is exactly Latin-1, and small enough to inline
  public final String getLatin1() {
    int count = getCount();
    byte[] bytes = count <= byteScratch.length ? byteScratch : new byte[count];
    buffer.get(take(count), bytes, 0, count);
    return new String(bytes, 0, 0, count);
  }

  public final String getChars(int count) {
    take(position & 1);
    int at = take(2L * count);
    char[] units = new char[count];
    chars().get(at / 2, units);
    return new String(units);
  }
}
