package org.packcall.internal.pool.local;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.packcall.internal.carrier.Endpoint;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.TensorCarrier;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Threads;

/** For a Python on this machine. It connects to a Unix socket, and is given a mailbox each time. */
public final class LocalEndpoint implements Endpoint {
  private final SharedFiles files;
  private final String name;
  private final Path address;
  private final WorkerMemory memory;
  private final Runnable onRestore = this::listenAgain;
  private final Selector callers;
  private volatile ServerSocketChannel listener;

  /** One that has yet to say what it is for. */
  private volatile SocketChannel newcomer;

  private volatile boolean stopped;

  public LocalEndpoint(SharedFiles files) throws IOException {
    this.files = files;
    files.restore();
    name = files.newPeerName();
    address = files.folder(0).resolve(name + "-socket");
    memory = new WorkerMemory(files, name);
    callers = Selector.open();
    try {
      listener = bind();
      files.afterRestoring.add(onRestore);
    } catch (Throwable failure) {
      discard();
      throw failure;
    }
  }

  /** For one that no process has used. */
  void discard() {
    stopListening();
    PoolFolder.delete(address);
  }

  /** What Python needs in order to connect: the two folders, and its name in them. */
  public List<String> directions() {
    return List.of(files.folder(0).toString(), files.folder(1).toString(), name);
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

  private synchronized void listenAgain() {
    try {
      if (!stopped && !Files.exists(address)) {
        ServerSocketChannel unreachable = listener;
        listener = bind();
        unreachable.close();
        callers.wakeup();
      }
    } catch (IOException failure) {
      Threads.log(System.Logger.Level.WARNING, "cannot make " + address + " again", failure);
    }
  }

  @Override
  public TensorCarrier tensors() {
    return memory;
  }

  @Override
  public void listen(Consumer<Link> forJavaCalls, Consumer<Link> forPythonCalls) {
    Runnable accepting = () -> accept(forJavaCalls, forPythonCalls); // the thread may find no heap
    Threads.daemon("packcall-accept-" + name, () -> Threads.persist(accepting)).start();
  }

  private void accept(Consumer<Link> forJavaCalls, Consumer<Link> forPythonCalls) {
    while (!stopped) {
      SocketChannel socket = null;
      Link link = null;
      try {
        callers.select(key -> {}); // an accept that woke to a full heap would lose its socket
        Headroom.forUpkeep();
        if ((newcomer = socket = listener.accept()) == null) {
          continue;
        }
        Consumer<Link> use = readRole(socket) == 'S' ? forJavaCalls : forPythonCalls;
        newcomer = null;
        use.accept(link = openChannel(socket));
      } catch (IOException | RuntimeException | OutOfMemoryError failure) {
        abandon(socket, link);
        if (!stopped) {
          Headroom.forUpkeep();
          Threads.log(System.Logger.Level.DEBUG, "cannot connect " + address, failure);
          LockSupport.parkNanos(50_000_000); // the cause may be a lack of descriptors, which lasts
        }
      }
    }
  }

  /** Either may be null. It waits for room on the heap, with no lambda, which would need some. */
  private static void abandon(SocketChannel socket, Link link) {
    while (socket != null) {
      try {
        Headroom.forUpkeep();
        if (link != null) {
          link.close();
        }
        Channel.closeQuietly(socket);
        return;
      } catch (OutOfMemoryError passing) {
        LockSupport.parkNanos(50_000_000);
      }
    }
  }

  private static byte readRole(SocketChannel socket) throws IOException {
    ByteBuffer role = ByteBuffer.allocate(1);
    if (socket.read(role) < 1) {
      throw new IOException("Python hung up");
    }
    return role.get(0);
  }

  private Link openChannel(SocketChannel socket) throws IOException {
    MappedFile mailbox = memory.create("m", Channel.MAILBOX_BYTES);
    try {
      socket.write(StandardCharsets.US_ASCII.encode(mailbox.name + "\n"));
      return new Channel(socket, mailbox);
    } catch (Throwable failure) {
      mailbox.release();
      throw failure;
    }
  }

  @Override
  public synchronized void stopListening() {
    stopped = true;
    Headroom.forUpkeep();
    files.afterRestoring.remove(onRestore);
    Channel.closeQuietly(callers);
    Channel.closeQuietly(listener);
    Channel.closeQuietly(newcomer);
  }
}
