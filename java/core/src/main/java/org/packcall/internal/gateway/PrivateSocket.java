package org.packcall.internal.gateway;

import java.io.Closeable;
import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.concurrent.ThreadLocalRandom;
import org.packcall.internal.util.Platform;

/** A listening Unix socket that nobody but its owner can open, from its first moment. */
final class PrivateSocket implements Closeable {
  /** What the name of the socket takes while it is being made, with its folder's. */
  private static final int MAKING_BYTES = 10;

  final Path path;
  final ServerSocketChannel channel;
  private final Object fileKey;

  PrivateSocket(Path chosen) throws IOException {
    path = chosen.toAbsolutePath();
    if (path.getParent() == null || !Files.isDirectory(path.getParent())) {
      throw new IOException("its folder does not exist; make that first");
    }
    if (Math.max(bytesOf(path), bytesOf(path.getParent()) + MAKING_BYTES)
        >= Platform.MAX_SOCKET_PATH_BYTES) {
      throw new IOException("the path is too long for a socket; choose one of under 96 bytes");
    }
    removeIfAbandoned();
    String name = "." + Integer.toString(ThreadLocalRandom.current().nextInt(1 << 30), 36);
    Path folder = Platform.createPrivateFolder(path.resolveSibling(name));
    Path hidden = folder.resolve("s");
    channel = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      channel.bind(UnixDomainSocketAddress.of(hidden), 1024);
      Platform.makePrivate(hidden);
      fileKey = attributes(Files.createLink(path, hidden)).fileKey();
    } catch (IOException | RuntimeException failure) {
      channel.close();
      throw failure;
    } finally {
      Files.deleteIfExists(hidden);
      Files.delete(folder);
    }
  }

  private static int bytesOf(Path path) {
    return path.toString().getBytes(Platform.FILE_NAMES).length;
  }

  private static BasicFileAttributes attributes(Path file) throws IOException {
    return Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
  }

  /** A service that was killed leaves its socket behind. */
  private void removeIfAbandoned() throws IOException {
    try {
      if (!attributes(path).isOther()) {
        throw new IOException("a file of that name exists; remove it, or choose another path");
      }
      SocketChannel.open(UnixDomainSocketAddress.of(path)).close();
      throw new IOException("something listens there already; stop it, or choose another path");
    } catch (ConnectException nobody) {
      Files.delete(path);
    } catch (NoSuchFileException vacant) {
      // As it should be.
    }
  }

  @Override
  public void close() throws IOException {
    try (channel) {
      if (attributes(path).fileKey().equals(fileKey)) { // and not a successor's
        Files.delete(path);
      }
    } catch (NoSuchFileException removed) {
      // Someone has seen to it.
    }
  }
}
