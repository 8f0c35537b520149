package org.packcall.internal.carrier;

import java.nio.ByteBuffer;

/** Carries what has changed in one copy of some memory over to another, and nothing else. */
final class Changes {
  /** After a change, so much is gone through word by word before searching again. */
  private static final int STRETCH_BYTES = 8192;

  private Changes() {}

  /**
   * Writes each element in which {@code source} differs from {@code snapshot} to both the snapshot
   * and {@code target}. No other element is stored to, since another thread may be writing it. An
   * element is {@code width} bytes: 1, 2, 4 or 8.
   */
  static void carry(ByteBuffer source, ByteBuffer snapshot, ByteBuffer target, int width) {
    int size = source.limit();
    for (int at = 0; at < size; ) {
      int same = source.position(at).mismatch(snapshot.position(at));
      if (same < 0) {
        return;
      }
      at = (at + same) & -Long.BYTES;
      int end = Math.min(size, at + STRETCH_BYTES);
      int wordsEnd = end & -Long.BYTES;
      carryWords(source, snapshot, target, width, at, wordsEnd);
      carryElements(source, snapshot, target, width, wordsEnd, end);
      at = end;
    }
  }

  private static void carryWords(
      ByteBuffer source, ByteBuffer snapshot, ByteBuffer target, int width, int start, int end) {
    long lowBits = width == Long.BYTES ? 1 : Long.divideUnsigned(-1, (1L << 8 * width) - 1);
    long highBits = lowBits << 8 * width - 1;
    long unchanged = 0;
    for (int at = start; at < end; at += Long.BYTES) {
      unchanged |= zeros(source.getLong(at) ^ snapshot.getLong(at), lowBits);
    }
    if ((unchanged & highBits) == 0) {
      snapshot.put(start, source, start, end - start);
      target.put(start, snapshot, start, end - start);
      return;
    }
    for (int at = start; at < end; at += Long.BYTES) {
      long now = source.getLong(at);
      long difference = now ^ snapshot.getLong(at);
      if ((zeros(difference, lowBits) & highBits) == 0) {
        snapshot.putLong(at, now);
        target.putLong(at, now);
      } else if (difference != 0) {
        carryElements(source, snapshot, target, width, at, at + Long.BYTES);
      }
    }
  }

  /** The top bit of some element is set if, and only if, some element of the word is zero. */
  private static long zeros(long word, long lowBits) {
    return (word - lowBits) & ~word;
  }

  private static void carryElements(
      ByteBuffer source, ByteBuffer snapshot, ByteBuffer target, int width, int start, int end) {
    for (int at = start; at < end; at += width) {
      long now = get(source, at, width);
      if (now != get(snapshot, at, width)) {
        put(snapshot, at, width, now);
        put(target, at, width, now);
      }
    }
  }

  private static long get(ByteBuffer buffer, int at, int width) {
    return switch (width) {
      case 1 -> buffer.get(at);
      case 2 -> buffer.getShort(at);
      case 4 -> buffer.getInt(at);
      default -> buffer.getLong(at);
    };
  }

  private static void put(ByteBuffer buffer, int at, int width, long value) {
    switch (width) {
      case 1 -> buffer.put(at, (byte) value);
      case 2 -> buffer.putShort(at, (short) value);
      case 4 -> buffer.putInt(at, (int) value);
      default -> buffer.putLong(at, value);
    }
  }
}
