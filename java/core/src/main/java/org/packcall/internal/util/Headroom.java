package org.packcall.internal.util;

/**
 * Runs out of stack or heap here, where that does no harm. Inside the JDK it can leave a socket
 * locked or half closed, a file open, or a class unusable, for good.
 */
public final class Headroom {
  private static final int FRAMES = 200; // of 100 bytes and more
  private static final int HEAP_BYTES = 256 << 10;

  /** Read by nobody; they keep the compiler from leaving the work out. */
  private static volatile long depth;

  private static volatile byte[] spare;

  private Headroom() {}

  /** For reading or writing a socket. It takes about a microsecond. */
  public static void forWaiting() {
    depth = descend(FRAMES, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
  }

  /** For opening, closing or killing something, which may load classes. */
  public static void forUpkeep() {
    depth = descend(4 * FRAMES, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
    spare = new byte[HEAP_BYTES];
    spare = null;
  }

  private static long descend(
      int left,
      long a,
      long b,
      long c,
      long d,
      long e,
      long f,
      long g,
      long h,
      long i,
      long j,
      long k,
      long l) {
    return left == 0
        ? a
        : descend(left - 1, b, c, d, e, f, g, h, i, j, k, l, a)
            ^ a + b + c + d + e + f + g + h + i + j + k + l;
  }
}
