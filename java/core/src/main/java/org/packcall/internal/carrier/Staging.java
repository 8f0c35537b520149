package org.packcall.internal.carrier;

import java.util.ArrayList;
import java.util.List;
import org.packcall.internal.core.Peer;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;

/** The copies of one call's tensor arguments in memory that the other process can reach. */
public final class Staging {
  private record Copy(Storage original, TensorCarrier.Room room, long bytes) {}

  private final TensorCarrier carrier;
  private final List<Copy> writable = new ArrayList<>();

  public Staging(TensorCarrier carrier) {
    this.carrier = carrier;
  }

  /** A copy that does not come back. */
  public static Peer.Placement copy(TensorCarrier carrier, Storage original, long bytes) {
    TensorCarrier.Room room = carrier.allocate(bytes);
    try {
      Storage.copy(original, room, bytes);
      return room.placement();
    } finally {
      room.release();
    }
  }

  public Peer.Placement add(Storage original, TensorInfo info) {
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

  public void copyBack() {
    writable.forEach(copy -> Storage.copy(copy.room(), copy.original(), copy.bytes()));
  }

  public void drop() {
    writable.forEach(copy -> copy.room().release());
  }
}
