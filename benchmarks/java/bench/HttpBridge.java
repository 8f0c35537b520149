package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.MalformedURLException;
import java.net.Proxy;
import java.net.URI;
import java.net.URL;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** An HTTP sidecar over kept-alive connections, with the JDK's blocking client: no thread hop. */
final class HttpBridge implements Bridge {
  private static final int PORT = ChildPython.serve(System.getProperty("bench.sidecar", "sidecar"));

  @Override
  public LongBinaryOperator add(String form) {
    URL url = url("add");
    return (a, b) -> Long.parseLong(exchange(url, "[" + a + "," + b + "]"));
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    URL url = url(name);
    return arguments -> exchange(url, (String) arguments[0]);
  }

  @Override
  public UnaryOperator<Order> order(String form) {
    URL url = url("order");
    return order -> Json.order(exchange(url, Json.bytes(order)));
  }

  @Override
  public Supplier<List<?>> orders(String form, List<Order> orders) {
    URL url = url("orders");
    return () -> Json.orders(exchange(url, Json.bytes(orders)));
  }

  @Override
  public TensorTrip tensor(String form, ByteBuffer data) {
    URL url = url("tensor");
    byte[] bytes = Bridge.bytes(data);
    Supplier<byte[]> trip = () -> exchange(url, bytes);
    return new TensorTrip(trip, () -> Bridge.floats(ByteBuffer.wrap(trip.get())));
  }

  static URL url(String route) {
    try {
      return URI.create("http://127.0.0.1:" + PORT + "/" + route).toURL();
    } catch (MalformedURLException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String exchange(URL url, String body) {
    return new String(exchange(url, body.getBytes(UTF_8)), UTF_8);
  }

  static byte[] exchange(URL url, byte[] body) {
    try {
      var connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
      // Before a POST the JDK may probe a kept connection, which takes a millisecond.
      connection.setRequestMethod("PUT");
      connection.setDoOutput(true);
      if (body.length > 8192) { // spares a copy, but sends the head in a packet of its own
        connection.setFixedLengthStreamingMode(body.length);
      }
      try (OutputStream request = connection.getOutputStream()) {
        request.write(body);
      }
      boolean succeeded = connection.getResponseCode() == HttpURLConnection.HTTP_OK;
      byte[] reply = new byte[connection.getContentLength()];
      try (InputStream in = succeeded ? connection.getInputStream() : connection.getErrorStream()) {
        in.readNBytes(reply, 0, reply.length);
      }
      if (!succeeded) {
        throw new IllegalStateException(new String(reply, UTF_8));
      }
      return reply;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
