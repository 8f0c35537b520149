package org.packcall;

import java.nio.ByteBuffer;

/** Memory from {@link Python#empty}: a file of its own, which any worker of its pool maps. */
final class SharedTensor extends Storage {
  final SharedFiles files;
  final MappedFile file;

  SharedTensor(SharedFiles files, long bytes) {
    this.files = files;
    file = files.create("s", Math.max(bytes, 1));
    files.tensors.put(file.name, this);
  }

  @Override
  ByteBuffer window(long offset, int length) {
    return file.window(offset, length);
  }

  @Override
  ByteBuffer escape(long offset, int length) {
    return file.escape(this, offset, length);
  }

  @Override
  void free() {
    files.tensors.remove(file.name);
    file.discard();
  }
}
