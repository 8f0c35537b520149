package org.packcall;

import java.nio.ByteBuffer;

/** A tensor's memory. A buffer over it may be used only while the caller holds a count. */
abstract class Storage extends Counted {
  /** A buffer indexes with an int, so larger tensors are handled in pieces of this size. */
  static final int PIECE_BYTES = 1 << 30;

  /** Where the memory is, once a transport that shares addresses has found out; else 0. */
  long knownAddress;

  /** A view in native byte order. */
  abstract ByteBuffer window(long offset, int length);

  /** A view that keeps the memory alive by itself, as do buffers derived from it. */
  ByteBuffer escape(long offset, int length) {
    return keptAliveBy(window(offset, length));
  }

  /** {@code root} must not be a slice: derived buffers refer only to their root. */
  final ByteBuffer keptAliveBy(ByteBuffer root) {
    retain();
    new Claim(root, Scope.LOCAL, this, false, "a buffer");
    return root;
  }

  /** The Python object that holds the memory, if it is Python's. */
  Remote keeper() {
    return null;
  }

  static void copy(Storage source, Storage target, long bytes) {
    for (long done = 0; done < bytes; done += PIECE_BYTES) {
      int length = (int) Math.min(PIECE_BYTES, bytes - done);
      target.window(done, length).put(source.window(done, length));
    }
  }

  /** Memory that Python owns. */
  abstract static class Borrowed extends Storage {
    private final Remote keeper;

    Borrowed(Remote keeper) {
      this.keeper = keeper;
    }

    @Override
    final Remote keeper() {
      return keeper;
    }

    @Override
    void free() {
      keeper.release();
    }
  }

  /** Memory on a GPU, which Java only carries. */
  static final class OnDevice extends Borrowed {
    OnDevice(Remote keeper) {
      super(keeper);
    }

    @Override
    ByteBuffer window(long offset, int length) {
      throw new UnsupportedOperationException(
          "the tensor is not in main memory; move it there in Python first, as tensor.cpu() does");
    }
  }
}
