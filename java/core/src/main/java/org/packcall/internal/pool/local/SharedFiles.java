package org.packcall.internal.pool.local;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.packcall.internal.Failures;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;
import org.packcall.internal.wire.Wire;

/**
 * The files that a pool's processes, or a gateway's, map; shared_memory.py is the other half. A
 * name is "0/NAME", in the folder in memory, or "1/NAME", in the folder on disk, which is used when
 * the first is full.
 */
public final class SharedFiles {
  private static final String PROPERTY = "packcall.shm";
  private static final Pattern NAME = Pattern.compile("[01]/[\\w-]+");
  private static final byte[] ZEROS = new byte[64 << 10];
  // The names of a pool's folder and of a socket in it take the rest.
  private static final int MAX_PARENT_BYTES = Platform.MAX_SOCKET_PATH_BYTES - 49;

  /** The tensors from {@code empty} that are alive, by file name. */
  final Map<String, SharedTensor> tensors = new ConcurrentHashMap<>();

  /** What is to be put back in the folders, should they have to be made again. */
  final Set<Runnable> afterRestoring = ConcurrentHashMap.newKeySet();

  private boolean closed;

  private final List<PoolFolder> folders;
  private final AtomicLong numbers = new AtomicLong();
  private final AtomicLong peers = new AtomicLong();

  public SharedFiles() {
    String chosen = System.getProperty(PROPERTY, "");
    String temporary = System.getProperty("java.io.tmpdir");
    PoolFolder memory =
        firstUsable(
            chosen.isBlank() ? Platform.foldersToShare() : List.of(chosen),
            Platform.HAS_UNIX_SOCKETS ? MAX_PARENT_BYTES : Integer.MAX_VALUE);
    try {
      // A container may have no folder to write in but /dev/shm.
      List<String> parents = List.of(temporary, memory.path.getParent().toString());
      folders = List.of(memory, firstUsable(parents, Integer.MAX_VALUE));
    } catch (RuntimeException failure) {
      memory.close();
      throw failure;
    }
  }

  private static PoolFolder firstUsable(List<String> parents, int maxBytes) {
    IOException failure = null;
    for (String parent : parents) {
      try {
        Path path = Path.of(parent).toAbsolutePath();
        if (path.toString().getBytes(StandardCharsets.UTF_8).length > maxBytes) {
          throw new IOException(
              "a path of over " + maxBytes + " bytes is too long to hold a socket");
        }
        return new PoolFolder(path);
      } catch (IOException unusable) {
        failure = unusable;
      }
    }
    throw Failures.packed(
        "cannot make the workers' folder in "
            + String.join(" or ", parents)
            + " ("
            + failure
            + "); set the system property "
            + PROPERTY
            + " to a writable folder with a short path");
  }

  String newPeerName() {
    // Any user could make a pipe whose name can be foreseen.
    String secret = Platform.HAS_UNIX_SOCKETS ? "" : "-" + UUID.randomUUID();
    return "w" + Long.toString(peers.incrementAndGet(), 36) + secret;
  }

  /** Zeroed memory that each of the processes can use with no copy. */
  public Storage allocate(long bytes) {
    return new SharedTensor(this, bytes);
  }

  Path folder(int index) {
    return folders.get(index).path;
  }

  Path path(String name) {
    if (!NAME.matcher(name).matches()) {
      throw Wire.malformed("bad file name");
    }
    return folder(name.charAt(0) - '0').resolve(name.substring(2));
  }

  /** Makes the folders again if they have been removed, as logind and cleaners of /tmp do. */
  public synchronized void restore() {
    for (PoolFolder folder : folders) {
      try {
        if (!closed && folder.restore()) {
          afterRestoring.forEach(Runnable::run);
        }
      } catch (IOException failure) {
        Threads.log(System.Logger.Level.DEBUG, "cannot make " + folder.path + " again", failure);
      }
    }
  }

  /** A new file of zeros, mapped. */
  MappedFile create(String prefix, long bytes) {
    restore();
    IOException failure = null;
    for (int index = 0; index < folders.size(); index++) {
      String name = index + "/" + prefix + numbers.incrementAndGet();
      Path path = path(name);
      try {
        writeZeros(path, bytes);
        return new MappedFile(name, path);
      } catch (IOException full) {
        PoolFolder.delete(path);
        failure = full;
      } catch (Error exhausted) {
        PoolFolder.delete(path);
        throw exhausted;
      }
    }
    throw Failures.packed(
        "no room for "
            + bytes
            + " bytes of shared memory in "
            + folder(0)
            + " or "
            + folder(1)
            + " ("
            + failure.getMessage()
            + "); release tensors, or give "
            + folder(0).getParent()
            + " more space");
  }

  /** Touching a page that a full file system lacks would be a SIGBUS, so each is written first. */
  private static void writeZeros(Path path, long bytes) throws IOException {
    if (bytes > ZEROS.length && bytes > path.getParent().toFile().getUsableSpace()) {
      throw new IOException("no space left on device");
    }
    Headroom.forUpkeep();
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      for (long done = 0; done < bytes; done += ZEROS.length) {
        file.write(ZEROS, 0, (int) Math.min(ZEROS.length, bytes - done));
      }
    }
  }

  void removeFiles(String prefix) {
    folders.forEach(folder -> folder.removeFiles(prefix));
  }

  public synchronized void close() {
    closed = true;
    folders.forEach(PoolFolder::close);
  }
}
