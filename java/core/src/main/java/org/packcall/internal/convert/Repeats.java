package org.packcall.internal.convert;

import java.util.IdentityHashMap;
import java.util.Map;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/**
 * A value whose parts are shared can expand without bound. So in a large message, a part that comes
 * again is only counted; if the whole then fits, it is written a second time, in full.
 */
final class Repeats {
  static final int FROM_BYTES = 16 << 20;
  private static final int WORTH_NOTING_BYTES = 256;

  long skipped;
  private final Map<Object, Long> sizes = new IdentityHashMap<>();

  /** Counts a part that has been noted, and throws if that is too much. */
  boolean skip(Object part, int written) {
    Long bytes = sizes.get(part);
    if (bytes != null && written + (skipped += bytes) > Wire.MAX_MESSAGE_BYTES) {
      throw new Mismatch(
          "the values of one call are limited to 2 GiB, and a part that is shared counts each time;"
              + " pass bulk data as an NDArray");
    }
    return bytes != null;
  }

  void note(Object part, long bytes) {
    if (bytes >= WORTH_NOTING_BYTES) {
      sizes.put(part, bytes);
    }
  }
}
