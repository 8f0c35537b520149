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
import java.util.Collections;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.TensorCarrier;
import org.packcall.internal.carrier.WorkerProcess;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Threads;

/** A worker on this machine. It connects to a Unix socket, and is given a mailbox each time. */
final class LocalChild implements Launcher.Child {
  private final SharedFiles files;
  private final Path address;
  private final WorkerProcess process;
  private final WorkerMemory memory;
  private final Runnable onRestore = this::listenAgain;
  private final Selector callers;
  private volatile ServerSocketChannel listener;
  private volatile boolean stopped;

  LocalChild(ProcessBuilder command, SharedFiles files, String name, int links) throws IOException {
    this.files = files;
    address = files.folder(0).resolve(name + "-socket");
    memory = new WorkerMemory(files, name);
    Collections.addAll(
        command.command(),
        files.folder(0).toString(),
        files.folder(1).toString(),
        name,
        Integer.toString(links));
    callers = Selector.open();
    try {
      listener = bind();
      files.afterRestoring.add(onRestore);
      process = new WorkerProcess(command);
    } catch (Throwable failure) {
      stopListening();
      PoolFolder.delete(address);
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
  public WorkerProcess process() {
    return process;
  }

  @Override
  public TensorCarrier tensors() {
    return memory;
  }

  @Override
  public void listen(Consumer<Link> forJavaCalls, Consumer<Link> forPythonCalls) {
    Runnable accepting = () -> accept(forJavaCalls, forPythonCalls); // the thread may find no heap
    Threads.daemon("packcall-accept-" + process.pid(), () -> Threads.persist(accepting)).start();
  }

  private void accept(Consumer<Link> forJavaCalls, Consumer<Link> forPythonCalls) {
    while (!stopped) {
      SocketChannel socket = null;
      Link link = null;
      try {
        callers.select(key -> {}); // an accept that woke to a full heap would lose its socket
        Headroom.forUpkeep();
        if ((socket = listener.accept()) == null) {
          continue;
        }
        Consumer<Link> use = readRole(socket) == 'S' ? forJavaCalls : forPythonCalls;
        use.accept(link = openChannel(socket));
      } catch (IOException | RuntimeException | OutOfMemoryError failure) {
        abandon(socket, link);
        if (!stopped) {
          Headroom.forUpkeep();
          Threads.log(System.Logger.Level.DEBUG, "cannot connect worker " + process.pid(), failure);
          process.awaitExit(50); // the cause may be a lack of descriptors, which lasts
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
      throw new IOException("the worker hung up");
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
    if (listener != null) {
      Channel.closeQuietly(listener);
    }
  }
}
