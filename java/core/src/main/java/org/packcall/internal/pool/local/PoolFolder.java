package org.packcall.internal.pool.local;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.packcall.internal.util.Platform;

/**
 * A folder that only its owner can open. Its JVM holds a lock in it, so that a later pool can tell
 * when it was abandoned; a process id would mean nothing to another container.
 */
final class PoolFolder {
  private static final String LOCK = "lock";
  private static final String PREFIX = "packcall-pool-";
  // Closing any descriptor of a file drops this process's lock on it, so our own are never tried.
  private static final String OWN_PREFIX = PREFIX + processTag() + "-";

  final Path path;
  private final Object owner;
  private File lockFile;
  private FileChannel lock;

  PoolFolder(Path parent) throws IOException {
    String name = OWN_PREFIX + UUID.randomUUID().toString().substring(0, 8);
    path = Platform.createPrivateFolder(parent.toAbsolutePath().resolve(name));
    try {
      lock = takeLock();
    } catch (IOException failure) {
      remove(path);
      throw failure;
    }
    owner = Files.getOwner(path);
    sweep(path.getParent(), owner);
  }

  /** Makes it again if it, or what was in it, has been removed; and says whether that was so. */
  boolean restore() throws IOException {
    if (lockFile.exists()) {
      return false;
    }
    if (!Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
      Files.createDirectories(path.getParent());
      Platform.createPrivateFolder(path);
    } else if (!owner.equals(Files.getOwner(path))) {
      throw new IOException(path + " has been replaced by another user's");
    }
    Channel.closeQuietly(lock);
    lock = takeLock();
    return true;
  }

  private static String processTag() {
    ProcessHandle self = ProcessHandle.current();
    return Integer.toUnsignedString(Objects.hash(self.pid(), self.info().startInstant()), 36);
  }

  private FileChannel takeLock() throws IOException {
    Path unlocked = path.resolve("unlocked");
    FileChannel file =
        FileChannel.open(unlocked, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    try {
      file.tryLock();
      lockFile = Files.move(unlocked, path.resolve(LOCK)).toFile();
    } catch (IOException unsupported) {
      // With no lock file the folder is never swept, which is the safe side.
      lockFile = unlocked.toFile();
    }
    return file;
  }

  /** Removes what is left when a JVM and all its workers were killed at once. */
  private static void sweep(Path parent, Object owner) {
    for (Path folder : list(parent, PREFIX + "*")) {
      if (folder.getFileName().toString().startsWith(OWN_PREFIX)) {
        continue;
      }
      try {
        if (Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)
            && owner.equals(Files.getOwner(folder, LinkOption.NOFOLLOW_LINKS))) {
          removeIfUnlocked(folder);
        }
      } catch (IOException | IllegalStateException inUse) {
        // It is being made, or another pool is sweeping it.
      }
    }
  }

  private static synchronized void removeIfUnlocked(Path folder) throws IOException {
    try (FileChannel file = FileChannel.open(folder.resolve(LOCK), StandardOpenOption.WRITE)) {
      if (file.tryLock() != null) {
        remove(folder);
      }
    } catch (NoSuchFileException beingMadeOrEmptied) {
      Instant changed = Files.getLastModifiedTime(folder).toInstant();
      if (changed.isAfter(Instant.now().minusSeconds(60))) {
        return;
      }
    }
    delete(folder); // only if it is empty, which on Windows waits for the last file to be closed
  }

  void removeFiles(String prefix) {
    list(path, prefix + "*").forEach(PoolFolder::delete);
  }

  void close() {
    remove(path);
    Channel.closeQuietly(lock);
    delete(path); // on Windows, the lock's file was in it until now
  }

  private static void remove(Path folder) {
    list(folder, "*").forEach(PoolFolder::delete);
    delete(folder);
  }

  static void delete(Path file) {
    Platform.deleteEvenIfMapped(file);
  }

  private static List<Path> list(Path folder, String glob) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
      entries.forEach(found::add);
    } catch (IOException | DirectoryIteratorException gone) {
      // There is nothing more to find.
    }
    return found;
  }
}
