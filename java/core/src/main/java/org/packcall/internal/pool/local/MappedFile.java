package org.packcall.internal.pool.local;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.packcall.internal.tensor.Storage;

/** A file in memory. It stays mapped, even if removed, while a view of it is reachable. */
final class MappedFile {
  final String name;
  final long size;
  private final Path path;

  /**
   * Each starts one piece after the last and is twice as long, so no piece-sized window is split.
   */
  private final ByteBuffer[] pieces;

  MappedFile(String name, Path path) throws IOException {
    this.name = name;
    this.path = path;
    size = Files.size(path);
    pieces = new ByteBuffer[(int) (size / Storage.PIECE_BYTES) + 1];
    for (int i = 0; i < pieces.length; i++) {
      long start = (long) i * Storage.PIECE_BYTES;
      pieces[i] = map(start, (int) Math.min(Integer.MAX_VALUE, size - start));
    }
  }

  private ByteBuffer map(long offset, int length) throws IOException {
    boolean interrupted = false;
    try {
      while (true) {
        interrupted |= Thread.interrupted(); // an interrupt closes a FileChannel
        try (FileChannel file =
            FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
          return file.map(FileChannel.MapMode.READ_WRITE, offset, length)
              .order(ByteOrder.nativeOrder());
        } catch (ClosedByInterruptException again) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  Storage.Location location(long offset) {
    return new Storage.Location(path, offset);
  }

  ByteBuffer window(long offset, int length) {
    ByteBuffer piece = pieces[(int) (offset / Storage.PIECE_BYTES)];
    int start = (int) (offset % Storage.PIECE_BYTES);
    try {
      return length <= piece.capacity() - start
          ? piece.slice(start, length).order(ByteOrder.nativeOrder())
          : map(offset, length);
    } catch (IOException gone) {
      throw new UncheckedIOException(
          "cannot map so much of the tensor at once; ask for 1 GiB at most", gone);
    }
  }

  /** A view that keeps {@code owner} from being freed, and so its bytes from being used again. */
  ByteBuffer escape(Storage owner, long offset, int length) {
    try {
      return owner.keptAliveBy(map(offset, length));
    } catch (NoSuchFileException removed) {
      return window(offset, length); // its worker or pool has gone, and nobody reuses the memory
    } catch (IOException failure) {
      throw new UncheckedIOException("cannot map the tensor", failure);
    }
  }

  /**
   * Frees the pages at once, where unmapping would wait for the collector. No view may be in use.
   */
  void discard() {
    try {
      FileChannel.open(path, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING)
          .close();
    } catch (IOException removed) {
      // The pages go with the last mapping.
    }
    PoolFolder.delete(path);
  }
}
