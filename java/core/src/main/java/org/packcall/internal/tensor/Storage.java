package org.packcall.internal.tensor;

import java.nio.ByteBuffer;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;

/** A tensor's memory. A buffer over it may be used only while the caller holds a count. */
public abstract class Storage extends Counted {
  /** A place in a file, in this process's memory, or in some other {@code space}. */
  public record Location(Object space, long offset) {
    /** The space of addresses. */
    public static final Object PROCESS = new Object();

    public Location plus(long bytes) {
      return new Location(space, offset + bytes);
    }

    /** Whether the {@code bytes} from here on include those from {@code other} on. */
    public boolean covers(long bytes, Location other, long otherBytes) {
      return offset <= other.offset
          && other.offset + otherBytes <= offset + bytes
          && space.equals(other.space);
    }
  }

  /** A buffer indexes with an int, so larger tensors are handled in pieces of this size. */
  public static final int PIECE_BYTES = 1 << 30;

  /** Where the memory is, once a transport that shares addresses has found out; else 0. */
  public long knownAddress;

  private Claim lastRoot;

  /** A view in native byte order. */
  public abstract ByteBuffer window(long offset, int length);

  /** A view that keeps the memory alive by itself, as do buffers derived from it. */
  public ByteBuffer escape(long offset, int length) {
    return keptAliveBy(window(offset, length));
  }

  /** {@code root} must not be a slice: derived buffers refer only to their root. */
  public final ByteBuffer keptAliveBy(ByteBuffer root) {
    retain();
    lastRoot = new Claim(root, Scope.LOCAL, this, false, Claim.BUFFER);
    return root;
  }

  /** Whether it is the last that {@link #keptAliveBy} was given. */
  public final boolean isKeptAliveBy(ByteBuffer root) {
    return lastRoot != null && lastRoot.refersTo(root);
  }

  /** Where it starts, by which tensors are found to overlap. */
  public Location location() {
    return new Location(this, 0);
  }

  /** Whether nothing in Java can reach the memory, but the caller through its one count. */
  public boolean isPrivate() {
    return false;
  }

  /** Throws IllegalStateException if the memory is known to have been freed by its owner. */
  public void checkOpen() {}

  /** The Python object that holds the memory, if it is Python's. */
  public Remote keeper() {
    return null;
  }

  public static void copy(Storage source, Storage target, long bytes) {
    for (long done = 0; done < bytes; done += PIECE_BYTES) {
      int length = (int) Math.min(PIECE_BYTES, bytes - done);
      target.window(done, length).put(source.window(done, length));
    }
  }

  /** Memory that Python owns. */
  public abstract static class Borrowed extends Storage {
    private final Remote keeper;

    public Borrowed(Remote keeper) {
      this.keeper = keeper;
    }

    @Override
    public final Remote keeper() {
      return keeper;
    }

    @Override
    public void free() {
      keeper.release();
    }
  }

  /** Memory on a GPU, which Java only carries. */
  public static final class OnDevice extends Borrowed {
    public OnDevice(Remote keeper) {
      super(keeper);
    }

    @Override
    public ByteBuffer window(long offset, int length) {
      throw new UnsupportedOperationException(
          "the tensor is not in main memory; move it there in Python first, as tensor.cpu() does");
    }
  }
}
