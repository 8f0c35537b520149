package org.packcall.internal.pool.local;

import java.io.EOFException;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.packcall.internal.util.Headroom;

/** Doorbells that are Unix sockets. */
final class Sockets implements Doorbell.Door {
  private final Path address;
  private final Selector callers = Selector.open();
  private volatile ServerSocketChannel listener;

  Sockets(Path address) throws IOException {
    this.address = address;
    try {
      listener = bind();
    } catch (Throwable failure) {
      close();
      throw failure;
    }
  }

  private ServerSocketChannel bind() throws IOException {
    ServerSocketChannel socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      socket.bind(UnixDomainSocketAddress.of(address), 1024).configureBlocking(false);
      socket.register(callers, SelectionKey.OP_ACCEPT);
      return socket;
    } catch (Throwable failure) {
      socket.close();
      throw failure;
    }
  }

  @Override
  public void repair() throws IOException {
    if (!Files.exists(address)) {
      ServerSocketChannel unreachable = listener;
      listener = bind();
      unreachable.close();
      callers.wakeup();
    }
  }

  @Override
  public Doorbell accept() throws IOException {
    callers.select(key -> {}); // an accept that woke to a full heap would lose its socket
    Headroom.forUpkeep();
    Bell bell = new Bell();
    return (bell.socket = listener.accept()) == null ? null : bell;
  }

  @Override
  public void close() {
    Channel.closeQuietly(callers);
    Channel.closeQuietly(listener);
  }

  /** After the greeting its socket does not block, as an interrupt would then close it. */
  private static final class Bell implements Doorbell {
    private final ByteBuffer rings = ByteBuffer.allocateDirect(64);
    private SocketChannel socket;
    private volatile Selector selector;

    @Override
    public byte readRole() throws IOException {
      if (socket.read(rings.clear().limit(1)) < 1) {
        throw new EOFException();
      }
      return rings.get(0);
    }

    @Override
    public void answer(byte[] bytes) throws IOException {
      socket.write(ByteBuffer.wrap(bytes));
      socket.configureBlocking(false).register(selector = Selector.open(), SelectionKey.OP_READ);
    }

    @Override
    public void ring() throws IOException {
      socket.write(rings.clear().limit(1));
    }

    @Override
    public void await(long millis) throws IOException {
      try {
        if (selector.select(key -> {}, millis) != 0 && socket.read(rings.clear()) < 0) {
          throw new EOFException();
        }
      } catch (ClosedSelectorException | CancelledKeyException closed) {
        throw new IOException(closed);
      }
    }

    @Override
    public void close() {
      Channel.closeQuietly(selector);
      Channel.closeQuietly(socket);
    }
  }
}
