package org.packcall.internal.pool.local;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.packcall.internal.core.Counted;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.util.Buffers;
import org.packcall.internal.util.Buffers.Region;
import org.packcall.internal.util.Headroom;

/** A file in memory. It stays mapped, even if removed, while it has a holder. */
final class MappedFile extends Counted {
  /** So many tensors' buffers share one mapping, and so live as long as the longest of them. */
  private static final int ESCAPES_PER_MAPPING = 256;

  /** Looking for the file at every call would take longer than the call. */
  private static final long TRUST_NANOS = 200_000;

  private interface Mapper<T> {
    T map(FileChannel file) throws IOException;
  }

  final String name;
  final long size;

  private volatile long seenAt = System.nanoTime();
  private final Path path;

  /**
   * Each starts one piece after the last and is twice as long, so no piece-sized window is split.
   */
  private final Region[] pieces;

  private WeakReference<ByteBuffer> forEscapes = new WeakReference<>(null);
  private int escapes;

  MappedFile(String name, Path path) throws IOException {
    this.name = name;
    this.path = path;
    size = Files.size(path);
    pieces = new Region[(int) (size / Storage.PIECE_BYTES) + 1];
    for (int i = 0; i < pieces.length; i++) {
      long start = (long) i * Storage.PIECE_BYTES;
      int length = (int) Math.min(Integer.MAX_VALUE - 8, size - start);
      pieces[i] = withFile(file -> Buffers.map(file, start, length));
    }
  }

  private <T> T withFile(Mapper<T> mapper) throws IOException {
    Headroom.forUpkeep();
    boolean interrupted = false;
    try {
      while (true) {
        interrupted |= Thread.interrupted(); // an interrupt closes a FileChannel
        try (FileChannel file =
            FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
          return mapper.map(file);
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

  /** A mapping that ends when the collector finds it unreachable. */
  private ByteBuffer map(long offset, int length) throws IOException {
    return withFile(file -> file.map(FileChannel.MapMode.READ_WRITE, offset, length));
  }

  /** Whether it has been removed, so that no process can map it any more. */
  boolean isLost() {
    long now = System.nanoTime();
    if (now - seenAt < TRUST_NANOS) {
      return false;
    }
    boolean exists = path.toFile().exists();
    if (exists) {
      seenAt = now;
    }
    return !exists;
  }

  Storage.Location location(long offset) {
    return new Storage.Location(path, offset);
  }

  ByteBuffer window(long offset, int length) {
    ByteBuffer piece = pieces[(int) (offset / Storage.PIECE_BYTES)].buffer;
    int start = (int) (offset % Storage.PIECE_BYTES);
    try {
      return (length <= piece.capacity() - start ? piece.slice(start, length) : map(offset, length))
          .order(ByteOrder.nativeOrder());
    } catch (IOException gone) {
      throw new UncheckedIOException(
          "cannot map so much of the tensor at once; ask for 1 GiB at most", gone);
    }
  }

  /** A view that keeps {@code owner} from being freed, and so its bytes from being used again. */
  synchronized ByteBuffer escape(Storage owner, long offset, int length) {
    try {
      if (size > Storage.PIECE_BYTES) {
        return owner.keptAliveBy(map(offset, length));
      }
      ByteBuffer root = forEscapes.get();
      if (root == null || (escapes >= ESCAPES_PER_MAPPING && !owner.isKeptAliveBy(root))) {
        forEscapes = new WeakReference<>(root = map(0, (int) size));
        escapes = 0;
      }
      if (!owner.isKeptAliveBy(root)) {
        owner.keptAliveBy(root);
        escapes++;
      }
      return root.slice((int) offset, length);
    } catch (NoSuchFileException removed) { // with its worker or its pool
      ByteBuffer root = pieces[(int) (offset / Storage.PIECE_BYTES)].newRoot();
      return root == null
          ? window(offset, length)
          : owner.keptAliveBy(root).slice((int) (offset % Storage.PIECE_BYTES), length);
    } catch (IOException failure) {
      throw new UncheckedIOException("cannot map the tensor", failure);
    }
  }

  @Override
  public void free() {
    for (Region piece : pieces) {
      piece.free();
    }
  }

  /**
   * Frees the pages at once, whoever still maps them, and ends the maker's hold. No view may be in
   * use.
   */
  void discard() {
    try {
      withFile(file -> file.truncate(0));
    } catch (IOException | OutOfMemoryError | StackOverflowError cannotOpen) {
      // The pages go with the last mapping.
    }
    PoolFolder.delete(path);
    release();
  }
}
