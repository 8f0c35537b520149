package org.packcall.internal.env;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.UUID;
import java.util.stream.Stream;
import org.packcall.internal.util.Platform;

/**
 * Folders that are made once and then shared by every JVM of a user.
 *
 * <p>An entry is a file, {@code KIND/KEY-done}, that names a finished folder, {@code
 * KIND/KEY.SUFFIX}; Windows lets few users make a link. The file appears last, so readers need no
 * lock. A virtual environment cannot be moved, which rules out a rename; and with a new suffix for
 * each attempt, the orphan of a killed JVM spoils only its own.
 */
record Cache(Path root) {
  private static final Duration LONGEST_WAIT = Duration.ofHours(2);

  /** Fills an empty folder. */
  interface Maker {
    void fill(Path folder) throws IOException, InterruptedException;
  }

  static Cache ofUser() {
    String chosen = Environments.setting("packcall.cache", "PACKCALL_CACHE");
    if (chosen != null) {
      return new Cache(Path.of(chosen).toAbsolutePath());
    }
    return new Cache(Platform.userCaches().resolve("packcall").toAbsolutePath());
  }

  /** A short name that changes when any of the parts does. */
  static String key(String... parts) {
    return HexFormat.of().formatHex(sha256(String.join("\0", parts).getBytes(UTF_8)), 0, 12);
  }

  static byte[] sha256(byte[] content) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(content);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JDK has SHA-256", e);
    }
  }

  /** A file's place, size and time of change: far cheaper than its content. */
  static String stamp(Path file) throws IOException {
    return file + " " + Files.size(file) + " " + Files.getLastModifiedTime(file).toMillis() + "\n";
  }

  /** Returns an entry's folder, making it first unless another thread or process has. */
  Path get(String kind, String key, Maker maker) throws IOException, InterruptedException {
    Path entry = entry(kind, key);
    Path folder = finished(entry);
    if (folder != null) {
      return folder;
    }
    Path lock = Files.createDirectories(entry.getParent()).toRealPath().resolve(key + "-lock");
    // A file lock belongs to the whole JVM. An interned string is shared by all class loaders.
    synchronized (("org.packcall:" + lock).intern()) {
      try (FileChannel channel = FileChannel.open(lock, CREATE, WRITE)) {
        awaitLock(channel, lock);
        if (finished(entry) == null) {
          make(entry, key, maker);
        }
        return finished(entry);
      }
    }
  }

  void forget(String kind, String key) throws IOException {
    Files.deleteIfExists(entry(kind, key));
  }

  private Path entry(String kind, String key) {
    return root.resolve(kind).resolve(key + "-done");
  }

  /** Null if there is none, or it has been deleted. */
  private static Path finished(Path entry) throws IOException {
    try {
      String name = Files.readString(entry);
      return name.isEmpty() ? null : entry.resolveSibling(name).toRealPath();
    } catch (NoSuchFileException none) {
      return null;
    }
  }

  private static void awaitLock(FileChannel channel, Path lock)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + LONGEST_WAIT.toNanos();
    while (channel.tryLock() == null) {
      if (System.nanoTime() - deadline > 0) {
        throw new Command.Failure(
            "another process has held " + lock + " for too long. End it, and start again.");
      }
      Thread.sleep(50);
    }
  }

  private static void make(Path entry, String key, Maker maker)
      throws IOException, InterruptedException {
    try (DirectoryStream<Path> unfinished =
        Files.newDirectoryStream(entry.getParent(), key + ".*")) {
      unfinished.forEach(Cache::discard);
    }
    String name = key + "." + UUID.randomUUID().toString().substring(0, 8);
    Path folder = entry.resolveSibling(name);
    try {
      maker.fill(Files.createDirectory(folder));
      Path note = Files.writeString(entry.resolveSibling(name + "-new"), name);
      Files.move(note, entry, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      if (finished(entry) == null) {
        discard(folder);
      }
    }
  }

  private static void discard(Path folder) {
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    } catch (IOException | UncheckedIOException e) {
      // No entry leads to what is left, so it only takes up space.
      System.getLogger("org.packcall").log(System.Logger.Level.DEBUG, "Kept " + folder, e);
    }
  }
}
