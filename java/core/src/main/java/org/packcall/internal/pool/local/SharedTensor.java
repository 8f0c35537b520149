package org.packcall.internal.pool.local;

import java.nio.ByteBuffer;
import org.packcall.Python;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.tensor.Storage;

/** Memory from {@link Python#empty}: a file of its own, which any worker of its pool maps. */
final class SharedTensor extends Storage {
  final SharedFiles files;
  final MappedFile file;

  SharedTensor(SharedFiles files, long bytes) {
    this.files = files;
    file = files.create("s", Math.max(bytes, 1));
    files.tensors.put(file.name, this);
    Pressure.LOCAL.add(file.size);
  }

  @Override
  public ByteBuffer window(long offset, int length) {
    return file.window(offset, length);
  }

  @Override
  public ByteBuffer escape(long offset, int length) {
    return file.escape(this, offset, length);
  }

  @Override
  public Location location() {
    return file.location(0);
  }

  @Override
  public void free() {
    files.tensors.remove(file.name);
    file.discard();
    Pressure.LOCAL.subtract(file.size);
  }
}
