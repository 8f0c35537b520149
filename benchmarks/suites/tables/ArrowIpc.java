package bench;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.ipc.ReadChannel;

/** Arrow's stream format over a Unix socket, to a Python process that ends with this JVM. */
final class ArrowIpc {
  private static final int END_MARK_BYTES = 8;

  private final SocketChannel channel;
  private final OutputStream buffered;

  ArrowIpc() throws IOException {
    Path path = Files.createTempDirectory("ipc").resolve("socket");
    try (var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      listener.bind(UnixDomainSocketAddress.of(path));
      new ProcessBuilder(System.getProperty("bench.python"), "-m", "table_work", path.toString())
          .inheritIO()
          .start();
      channel = listener.accept().setOption(StandardSocketOptions.SO_SNDBUF, 1 << 22);
    } finally {
      Files.deleteIfExists(path);
      Files.delete(path.getParent());
    }
    buffered = new BufferedOutputStream(Channels.newOutputStream(channel), 1 << 17);
  }

  /** Sends a root, and gives the answer for the caller to close. */
  VectorSchemaRoot trip(VectorSchemaRoot root, BufferAllocator allocator) throws IOException {
    // A small table goes in one write, and a large one straight from its buffers.
    var writer =
        new ArrowStreamWriter(
            root, null, root.getRowCount() <= 1_000 ? Channels.newChannel(buffered) : channel);
    writer.writeBatch();
    writer.end();
    buffered.flush();
    var reader = new ArrowStreamReader(channel, allocator);
    reader.loadNextBatch();
    // The reader would empty its root on reaching the mark.
    new ReadChannel(channel).readFully(ByteBuffer.allocate(END_MARK_BYTES));
    return reader.getVectorSchemaRoot();
  }
}
