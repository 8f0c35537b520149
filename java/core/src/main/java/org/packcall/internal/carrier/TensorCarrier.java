package org.packcall.internal.carrier;

import java.io.IOException;
import org.packcall.internal.core.Peer;
import org.packcall.internal.core.Remote;
import org.packcall.internal.tensor.Storage;

/** How tensors get to one other process, and back. */
public interface TensorCarrier {
  /** Memory that both processes can reach. */
  abstract class Room extends Storage {
    public abstract long size();

    /** Adds a count, for the export table. */
    public abstract Peer.Placement placement();
  }

  /** Where Python can use {@code memory} as it stands; null if it must be copied. */
  Peer.Placement inPlace(Storage memory);

  /** At least so many bytes, which are used again once both sides have let go of them. */
  Room allocate(long bytes);

  /** A tensor that Python has described. On success it takes over {@code keeper}. */
  Storage view(Remote keeper, String file, long offset, long bytes) throws IOException;

  /**
   * Whether tensors have crossed since the last {@link #trim}, or it left something for the next.
   */
  boolean needsTrim();

  /** How much room there is, in use or not. */
  long heldBytes();

  /** Frees the room that has not been wanted since the last time. */
  void trim();

  /** For when the process has ended. */
  void close();
}
