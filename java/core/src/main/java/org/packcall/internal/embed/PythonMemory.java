package org.packcall.internal.embed;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.packcall.internal.core.Remote;
import org.packcall.internal.tensor.Storage;

/** A tensor's memory that the interpreter in this process owns. */
final class PythonMemory extends Storage.Borrowed {
  PythonMemory(Remote keeper, long address) {
    super(keeper);
    knownAddress = address;
  }

  @Override
  public Location location() {
    return new Location(Location.PROCESS, knownAddress);
  }

  @Override
  public ByteBuffer window(long offset, int length) {
    ByteBuffer view =
        length == 0 ? ByteBuffer.allocateDirect(0) : Native.view(knownAddress + offset, length);
    return view.order(ByteOrder.nativeOrder());
  }
}
