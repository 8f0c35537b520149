package org.packcall;

import java.util.ArrayList;
import java.util.List;

/** The copies of one call's tensor arguments in memory that the other process can reach. */
final class Staging {
  private record Copy(Storage original, TensorCarrier.Room room, long bytes) {}

  private final TensorCarrier carrier;
  private final List<Copy> writable = new ArrayList<>();

  Staging(TensorCarrier carrier) {
    this.carrier = carrier;
  }

  /** A copy that does not come back. */
  static Peer.Placement copy(TensorCarrier carrier, Storage original, long bytes) {
    TensorCarrier.Room room = carrier.allocate(bytes);
    try {
      Storage.copy(original, room, bytes);
      return room.placement();
    } finally {
      room.release();
    }
  }

  Peer.Placement add(Storage original, TensorInfo info) {
    long bytes = info.byteCount();
    for (Copy earlier : writable) {
      if (earlier.original() == original && earlier.bytes() >= bytes) {
        return earlier.room().placement(); // f(x, out = x) sees one array
      }
    }
    Peer.Placement placement = copy(carrier, original, bytes);
    if (!info.readOnly() && bytes > 0) {
      writable.add(new Copy(original, (TensorCarrier.Room) placement.holder(), bytes));
      placement.holder().retain();
    }
    return placement;
  }

  void copyBack() {
    writable.forEach(copy -> Storage.copy(copy.room(), copy.original(), copy.bytes()));
  }

  void drop() {
    writable.forEach(copy -> copy.room().release());
  }
}
