package org.packcall.internal.gateway;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.packcall.internal.Failures;
import org.packcall.internal.core.Housekeeper;
import org.packcall.internal.pool.local.LocalEndpoint;
import org.packcall.internal.pool.local.SharedFiles;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;
import org.packcall.internal.wire.Wire;

/**
 * Admits Python processes. Each says its protocol, is told where to open links, and then keeps the
 * connection as a lifeline: when that ends, so does all that the client had. client.py is the twin.
 */
public final class Listener implements Housekeeper.Chore {
  private static final int MAX_CLIENTS = 256;
  private static final long GREETING_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final String GREETING = "packcall %04d\n".formatted(Wire.PROTOCOL);

  public final Offers offers = new Offers();

  /** Whether clients may load classes, and so do whatever the service can. */
  public volatile boolean allowsClasses;

  /** The deadline of a call to a client that has none of its own; 0 for none. */
  public volatile long timeoutNanos;

  final ClassLoader application = Thread.currentThread().getContextClassLoader();
  final SharedFiles files;

  /** Each connection, with the time by which it must have greeted. */
  private final Map<SocketChannel, Deadline> lifelines = new ConcurrentHashMap<>();

  private final Map<SocketChannel, Client> clients = new ConcurrentHashMap<>();
  private final PrivateSocket socket;
  private final Thread exitHook = Threads.daemon("packcall-gateway-exit", this::removeFiles);
  private volatile boolean closed;

  /** {@link #start} comes next. */
  public Listener(Path path) {
    Platform.requireGateways();
    files = new SharedFiles();
    try {
      socket = new PrivateSocket(path);
    } catch (IOException | RuntimeException failure) {
      files.close();
      String cause = failure.getClass() == IOException.class ? failure.getMessage() : "" + failure;
      throw Failures.packed("cannot listen on " + path + ": " + cause, failure);
    }
  }

  public void start() {
    Runtime.getRuntime().addShutdownHook(exitHook);
    Housekeeper.add(this);
    Runnable accepting = this::accept;
    Threads.daemon("packcall-gateway", () -> Threads.persist(accepting)).start();
  }

  /** Null if none is connected. */
  Client anyClient() {
    return clients.values().stream().findAny().orElse(null);
  }

  private void accept() {
    while (!closed) {
      try {
        SocketChannel lifeline = socket.channel.accept();
        if (lifelines.size() >= MAX_CLIENTS) {
          try (lifeline) {
            refuse(lifeline, "it has " + MAX_CLIENTS + " clients already; close some");
          }
        } else {
          lifelines.put(lifeline, Deadline.after(GREETING_NANOS));
          Threads.daemon("packcall-client", () -> attend(lifeline)).start();
        }
      } catch (IOException failure) {
        LockSupport.parkNanos(50_000_000); // the cause may be a lack of descriptors, which lasts
      }
    }
  }

  private void attend(SocketChannel lifeline) {
    Runnable dismiss = () -> dismiss(lifeline);
    try {
      ByteBuffer greeting = ByteBuffer.allocate(GREETING.length());
      while (greeting.hasRemaining() && lifeline.read(greeting) >= 0) {
        // It may come in pieces.
      }
      if (!GREETING.equals(new String(greeting.array(), StandardCharsets.ISO_8859_1))) {
        refuse(lifeline, "its packcall is another release than this Python's; give both the same");
        return;
      }
      lifelines.replace(lifeline, Deadline.NONE);
      LocalEndpoint endpoint = new LocalEndpoint(files);
      Client client = new Client(this, endpoint);
      clients.put(lifeline, client);
      client.start();
      answer(lifeline, endpoint.directions());
      if (!closed) {
        lifeline.read(greeting.clear());
      }
    } catch (IOException | RuntimeException failure) {
      Threads.log(System.Logger.Level.DEBUG, "a client has been lost", failure);
    } finally {
      Threads.persist(dismiss);
    }
  }

  private static void refuse(SocketChannel lifeline, String reason) throws IOException {
    answer(lifeline, List.of("", "", reason));
  }

  private static void answer(SocketChannel lifeline, List<String> fields) throws IOException {
    lifeline.write(Platform.FILE_NAMES.encode(String.join("\0", fields) + "\0"));
  }

  private void dismiss(SocketChannel lifeline) {
    Headroom.forUpkeep();
    Client client = clients.get(lifeline);
    if (client != null) {
      client.dismiss();
    }
    closeQuietly(lifeline);
    clients.remove(lifeline);
    lifelines.remove(lifeline);
  }

  private static void closeQuietly(Closeable resource) {
    try {
      resource.close();
    } catch (IOException failure) {
      Threads.log(System.Logger.Level.DEBUG, "cannot close " + resource, failure);
    }
  }

  @Override
  public boolean tick() {
    lifelines.forEach(
        (lifeline, greetBy) -> {
          if (greetBy.hasPassed()) {
            Threads.background(() -> dismiss(lifeline));
          }
        });
    clients.values().forEach(Client::look);
    if (!clients.isEmpty()) {
      files.restore();
    }
    return false;
  }

  private void removeFiles() {
    closed = true;
    closeQuietly(socket);
    files.close();
  }

  public void close() {
    closed = true;
    Housekeeper.remove(this);
    lifelines.keySet().forEach(this::dismiss);
    removeFiles();
    try {
      Runtime.getRuntime().removeShutdownHook(exitHook);
    } catch (IllegalStateException exiting) {
      // This is being called from a hook.
    }
  }
}
