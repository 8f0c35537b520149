package org.packcall.internal.carrier;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.packcall.internal.core.Peer;
import org.packcall.internal.tensor.Slice;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.Storage.Location;
import org.packcall.internal.tensor.TensorInfo;

/**
 * A stretch of Java's memory, and its copy where another process can reach it. A snapshot of what
 * both last held tells which side has changed an element since. {@link Mirrors} guards all of it.
 */
final class Mirror {
  /** One tensor in the stretch. Those of one mirror may overlap. */
  record Part(Storage memory, Location start, long bytes, int width, boolean writable) {
    private static final int COMPLEX = 5;

    static Part of(Storage memory, TensorInfo info) {
      // The halves of a complex number can be written apart.
      int width = info.type().numOfBytes / (info.type().typeCode == COMPLEX ? 2 : 1);
      return new Part(memory, memory.location(), info.byteCount(), width, !info.readOnly());
    }

    long end() {
      return start.offset() + bytes;
    }

    private boolean standsFor(Part other) {
      return start.covers(bytes, other.start, other.bytes)
          && (writable || !other.writable)
          && width <= other.width;
    }
  }

  /** Small enough that what is copied twice is still in the cache the second time. */
  private static final int FILL_BYTES = 16 << 10;

  private static final int ALIGNMENT = 16;

  /** The thread of each message that it is in use for. */
  final List<Thread> users = new ArrayList<>(2);

  /** How many calls have ended while Python held it for none of them. */
  int idleCalls;

  boolean feedsGenerator;

  final long bytes;
  private final TensorCarrier carrier;
  private final Location start;
  private final List<Part> parts = new ArrayList<>(1);
  private final int padding;
  private final TensorCarrier.Room room;

  /** Null while Python cannot write to any part. */
  private TensorCarrier.Room snapshot;

  /** {@code members} are in the order of their starts, and leave no gap. */
  Mirror(TensorCarrier carrier, List<Part> members, long bytes) {
    this.carrier = carrier;
    this.bytes = bytes;
    start = members.get(0).start();
    padding = members.size() == 1 ? 0 : (int) (start.offset() % ALIGNMENT); // keeps each aligned
    room = carrier.allocate(padding + bytes);
    try {
      for (Part part : members) {
        if (add(part)) {
          fill(part);
        }
      }
    } catch (RuntimeException | Error failure) {
      drop();
      throw failure;
    }
  }

  boolean covers(Location other, long length) {
    return start.covers(bytes, other, length);
  }

  /** For a part that it covers. False if an earlier one makes it needless. */
  boolean add(Part part) {
    for (Part earlier : parts) {
      if (earlier.standsFor(part)) {
        return false;
      }
    }
    if (part.writable() && snapshot == null) {
      snapshot = carrier.allocate(padding + bytes);
      Storage.copy(room, snapshot, parts.isEmpty() ? 0 : padding + bytes);
    }
    part.memory().retain();
    parts.add(part);
    return true;
  }

  private void fill(Part part) {
    long offset = offsetOf(part.start());
    for (long done = 0; done < part.bytes(); done += FILL_BYTES) {
      int length = (int) Math.min(FILL_BYTES, part.bytes() - done);
      ByteBuffer copy = room.window(offset + done, length);
      copy.put(0, part.memory().window(done, length), 0, length);
      if (snapshot != null) {
        snapshot.window(offset + done, length).put(copy);
      }
    }
  }

  private long offsetOf(Location location) {
    return padding + location.offset() - start.offset();
  }

  Peer.Placement place(Location location) {
    Peer.Placement whole = room.placement();
    return new Peer.Placement(whole.holder(), whole.file(), whole.address() + offsetOf(location));
  }

  /** Whether this memory of the other process is in the copy. */
  boolean holds(Location copied, long length) {
    return room.location().plus(padding).covers(bytes, copied, length);
  }

  /** The memory that is copied there, counted; null if no one tensor has all of it. */
  Storage original(Location copied, TensorInfo info) {
    Location wanted = start.plus(copied.offset() - room.location().offset() - padding);
    for (Part part : parts) {
      if (part.start().covers(part.bytes(), wanted, info.byteCount())
          && (part.writable() || info.readOnly())) {
        return Slice.of(part.memory(), wanted.offset() - part.start().offset());
      }
    }
    return null;
  }

  /** False once one side has let go, so that there is nothing to keep in step. */
  boolean isShared() {
    return !room.hasOneHolder() && !(parts.size() == 1 && parts.get(0).memory().isPrivate());
  }

  /**
   * Carries one side's changes to the other. False if Java's memory is out of reach: its Arena is
   * closed, or confined to another thread.
   */
  boolean update(boolean toPython) {
    try {
      for (Part part : parts) {
        if (toPython || part.writable()) {
          update(part, toPython);
        }
      }
      return true;
    } catch (RuntimeException outOfReach) {
      return false;
    }
  }

  private void update(Part part, boolean toPython) {
    long offset = offsetOf(part.start());
    for (long done = 0; done < part.bytes(); done += Storage.PIECE_BYTES) {
      int length = (int) Math.min(Storage.PIECE_BYTES, part.bytes() - done);
      ByteBuffer original = part.memory().window(done, length);
      ByteBuffer copy = room.window(offset + done, length);
      if (snapshot != null) {
        ByteBuffer before = snapshot.window(offset + done, length);
        Changes.carry(toPython ? original : copy, before, toPython ? copy : original, part.width());
      } else if (original.mismatch(copy) >= 0) {
        copy.put(original);
      }
    }
  }

  /** What Python still holds of the copy stays valid. */
  void drop() {
    parts.forEach(part -> part.memory().release());
    room.release();
    if (snapshot != null) {
      snapshot.release();
    }
  }
}
