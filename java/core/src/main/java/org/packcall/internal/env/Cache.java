package org.packcall.internal.env;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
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
 * <p>An entry is a link, {@code KIND/KEY}, to a finished folder, {@code KIND/KEY.SUFFIX}. The link
 * appears last, so readers need no lock. A virtual environment cannot be moved, which rules out a
 * rename; and with a new suffix for each attempt, the orphan of a killed JVM spoils only its own.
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
    Path link = root.resolve(kind).resolve(key);
    if (!Files.isDirectory(link)) {
      Path lock = Files.createDirectories(link.getParent()).toRealPath().resolve(key + "-lock");
      // A file lock belongs to the whole JVM. An interned string is shared by all class loaders.
      synchronized (("org.packcall:" + lock).intern()) {
        try (FileChannel channel = FileChannel.open(lock, CREATE, WRITE)) {
          awaitLock(channel, lock);
          if (!Files.isDirectory(link)) {
            make(link, maker);
          }
        }
      }
    }
    return link.toRealPath();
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

  private static void make(Path link, Maker maker) throws IOException, InterruptedException {
    Files.deleteIfExists(link); // its folder was deleted
    String prefix = link.getFileName() + ".";
    try (DirectoryStream<Path> unfinished =
        Files.newDirectoryStream(link.getParent(), prefix + "*")) {
      unfinished.forEach(Cache::discard);
    }
    Path folder = link.resolveSibling(prefix + UUID.randomUUID().toString().substring(0, 8));
    try {
      maker.fill(Files.createDirectory(folder));
      Files.createSymbolicLink(link, folder.getFileName());
    } finally {
      if (!Files.isDirectory(link)) {
        discard(folder);
      }
    }
  }

  private static void discard(Path folder) {
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    } catch (IOException | UncheckedIOException e) {
      // No link leads to what is left, so it only takes up space.
      System.getLogger("org.packcall").log(System.Logger.Level.DEBUG, "Kept " + folder, e);
    }
  }
}
