package org.packcall.internal.carrier;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.packcall.internal.core.Peer;
import org.packcall.internal.core.Remote;
import org.packcall.internal.tensor.Storage;

class MirrorsTest {
  private static final int BYTES = 8;

  private static final class Memory extends TensorCarrier.Room {
    private final ByteBuffer bytes = ByteBuffer.allocate(BYTES);
    private boolean freed;
    boolean overflows;

    @Override
    public ByteBuffer window(long offset, int length) {
      assertFalse(freed, "freed memory is in use");
      if (overflows) {
        throw new StackOverflowError();
      }
      return bytes.slice((int) offset, length);
    }

    @Override
    public long size() {
      return BYTES;
    }

    @Override
    public Peer.Placement placement() {
      retain();
      return new Peer.Placement(this, "", 0);
    }

    @Override
    public void free() {
      freed = true;
    }
  }

  private static final class OnTheHeap implements TensorCarrier {
    @Override
    public Room allocate(long bytes) {
      return new Memory();
    }

    @Override
    public Peer.Placement inPlace(Storage memory) {
      return null;
    }

    @Override
    public Storage view(Remote keeper, String file, long offset, long bytes) {
      throw new UnsupportedOperationException();
    }

    @Override
    public boolean needsTrim() {
      return false;
    }

    @Override
    public long heldBytes() {
      throw new UnsupportedOperationException();
    }

    @Override
    public void trim() {}

    @Override
    public void close() {}
  }

  @Test
  void anErrorAmidDroppingLeavesNoDroppedMirrorToBeUsedAgain() {
    Mirrors mirrors = new Mirrors(new OnTheHeap());
    List<Memory> tensors = List.of(new Memory(), new Memory(), new Memory());
    List<Peer.Placement> lent = tensors.stream().map(tensor -> lend(mirrors, tensor)).toList();
    lent.forEach(copy -> copy.holder().release());

    tensors.get(1).overflows = true;
    assertThrows(StackOverflowError.class, mirrors::tidy);
    tensors.get(1).overflows = false;
    mirrors.update(true, true, null);
    assertTrue(tensors.stream().allMatch(Memory::hasOneHolder));
  }

  private static Peer.Placement lend(Mirrors mirrors, Memory tensor) {
    Mirror.Part part = new Mirror.Part(tensor, tensor.location(), BYTES, 1, true);
    Mirror mirror = mirrors.enter(List.of(part), BYTES);
    Peer.Placement copy = mirror.place(tensor.location());
    mirrors.leave(List.of(mirror), false);
    return copy;
  }
}
