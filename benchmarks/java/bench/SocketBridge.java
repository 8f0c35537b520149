package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.function.LongBinaryOperator;

/** The least that a call to another process can be: 16 bytes on a blocking Unix socket. */
final class SocketBridge implements Bridge {
  private static final Path ADDRESS =
      Path.of(System.getProperty("java.io.tmpdir"), "bench-" + ProcessHandle.current().pid());

  static {
    ChildPython.serve("socket_host", ADDRESS.toString());
    ADDRESS.toFile().deleteOnExit();
  }

  private final SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(ADDRESS));
  private final ByteBuffer bytes = ByteBuffer.allocateDirect(16);

  SocketBridge() throws IOException {}

  @Override
  public LongBinaryOperator add(String form) {
    return (a, b) -> {
      try {
        socket.write(bytes.clear().putLong(a).putLong(b).flip());
        socket.read(bytes.clear());
        return bytes.getLong(0);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    };
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    throw new UnsupportedOperationException("the bare socket only adds");
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
