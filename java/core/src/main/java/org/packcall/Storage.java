package org.packcall;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A tensor's memory. A buffer over it may be used only while the caller holds a count. */
abstract class Storage extends Counted {
  /** A buffer indexes with an int, so larger tensors are handled in pieces of this size. */
  static final int PIECE_BYTES = 1 << 30;

  /** A view in native byte order. */
  abstract ByteBuffer window(long offset, int length);

  /** A view that keeps the memory alive by itself, as do buffers derived from it. */
  ByteBuffer escape(long offset, int length) {
    return keptAliveBy(window(offset, length));
  }

  /** {@code root} must not be a slice: derived buffers refer only to their root. */
  final ByteBuffer keptAliveBy(ByteBuffer root) {
    tryRetain();
    new Claim(root, Scope.LOCAL, this, false, "a buffer");
    return root;
  }

  /** Where the memory is, for an interpreter in this process. */
  long address(long bytes) {
    if (bytes > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "a pool's tensor of over 2 GiB cannot be shared with the in-process interpreter;"
              + " copy it to one from that interpreter's empty()");
    }
    return Native.address(window(0, (int) bytes));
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

  /** Memory of the interpreter in this process. */
  static final class AtAddress extends Borrowed {
    private final long address;

    AtAddress(Remote keeper, long address) {
      super(keeper);
      this.address = address;
    }

    @Override
    ByteBuffer window(long offset, int length) {
      ByteBuffer view =
          length == 0 ? ByteBuffer.allocateDirect(0) : Native.view(address + offset, length);
      return view.order(ByteOrder.nativeOrder());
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
