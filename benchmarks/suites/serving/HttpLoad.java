import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.function.DoubleConsumer;
import java.util.stream.LongStream;

/** A small HTTP service on loopback, and one thread that keeps 64 connections to it busy. */
final class HttpLoad {
  static final long NANOS = 1_000_000_000;
  private static final int CONNECTIONS = 64;
  private static final String REQUEST =
      "PUT /score HTTP/1.1\r\nHost: a\r\nContent-Length: 128\r\n\r\n";
  private static final String RESPONSE = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n";

  private final Selector answered = Selector.open();

  HttpLoad(ServingBench.Scorer scorer) throws IOException {
    try (ServerSocket listener =
        new ServerSocket(0, CONNECTIONS, InetAddress.getLoopbackAddress())) {
      for (int i = 0; i < CONNECTIONS; i++) {
        SocketChannel client = SocketChannel.open(listener.getLocalSocketAddress());
        client.configureBlocking(false).register(answered, SelectionKey.OP_READ, new long[1]);
        Socket connection = listener.accept();
        new Thread(() -> serve(connection, scorer)).start();
      }
    }
  }

  static byte[] bytes(float... values) {
    ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.nativeOrder());
    bytes.asFloatBuffer().put(values);
    return bytes.array();
  }

  private static byte[] message(String head, float... body) {
    return ByteBuffer.allocate(head.length() + 4 * body.length)
        .put(head.getBytes(US_ASCII))
        .put(bytes(body))
        .array();
  }

  private static void serve(Socket connection, ServingBench.Scorer scorer) {
    try (InputStream in = new BufferedInputStream(connection.getInputStream())) {
      for (float[] row = new float[32]; in.readNBytes(REQUEST.length()).length > 0; ) {
        ByteBuffer.wrap(in.readNBytes(128)).order(ByteOrder.nativeOrder()).asFloatBuffer().get(row);
        connection.getOutputStream().write(message(RESPONSE, scorer.score(row)));
      }
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  /** The nanoseconds of each request that was answered within a second, sorted. */
  long[] run(float[] row, DoubleConsumer check) throws IOException {
    ByteBuffer request = ByteBuffer.wrap(message(REQUEST, row));
    ByteBuffer response = ByteBuffer.allocate(256).order(ByteOrder.nativeOrder());
    LongStream.Builder times = LongStream.builder();
    long end = System.nanoTime() + NANOS;
    for (SelectionKey key : answered.keys()) {
      send(key, request);
    }
    for (int open = CONNECTIONS; open > 0; answered.selectedKeys().clear()) {
      answered.select();
      for (SelectionKey key : answered.selectedKeys()) {
        ((SocketChannel) key.channel()).read(response.clear());
        check.accept(response.flip().getFloat(RESPONSE.length()));
        long now = System.nanoTime();
        if (now - end < 0) {
          times.add(now - ((long[]) key.attachment())[0]);
          send(key, request);
        } else {
          open--;
        }
      }
    }
    return times.build().sorted().toArray();
  }

  private static void send(SelectionKey key, ByteBuffer request) throws IOException {
    ((long[]) key.attachment())[0] = System.nanoTime();
    ((SocketChannel) key.channel()).write(request.rewind());
  }
}
