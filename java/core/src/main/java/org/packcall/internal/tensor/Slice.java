package org.packcall.internal.tensor;

import java.nio.ByteBuffer;

/** Another tensor's memory, from an offset on. */
public final class Slice extends Storage {
  private final Storage whole;
  private final long start;
  private final boolean isFrozen;

  private Slice(Storage whole, long start, boolean isFrozen) {
    this.isFrozen = isFrozen;
    this.whole = whole;
    this.start = start;
  }

  /** Adds a count on {@code whole}. */
  public static Storage of(Storage whole, long start) {
    if (whole instanceof Slice slice) {
      return of(slice.whole, slice.start + start);
    }
    whole.retain();
    return new Slice(whole, start, false);
  }

  /** Of memory that never changes, so that a copy of it need not be kept in step. */
  public static Storage frozen(Storage whole) {
    whole.retain();
    return new Slice(whole, 0, true);
  }

  @Override
  public boolean isPrivate() {
    return isFrozen;
  }

  @Override
  public ByteBuffer window(long offset, int length) {
    return whole.window(start + offset, length);
  }

  @Override
  public ByteBuffer escape(long offset, int length) {
    return whole.escape(start + offset, length);
  }

  @Override
  public Location location() {
    return whole.location().plus(start);
  }

  @Override
  public void checkOpen() {
    whole.checkOpen();
  }

  @Override
  public void free() {
    whole.release();
  }
}
