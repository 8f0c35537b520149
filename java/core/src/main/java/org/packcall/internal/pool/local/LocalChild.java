package org.packcall.internal.pool.local;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Collections;
import java.util.function.Consumer;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.TensorCarrier;
import org.packcall.internal.carrier.WorkerProcess;
import org.packcall.internal.env.Installation;
import org.packcall.internal.util.Threads;

/** A worker on this machine. It connects to a Unix socket, and is given a mailbox each time. */
final class LocalChild implements Launcher.Child {
  private final ServerSocketChannel listener =
      ServerSocketChannel.open(StandardProtocolFamily.UNIX);
  private final WorkerProcess process;
  private final WorkerMemory memory;

  LocalChild(Installation installation, SharedFiles files, String name, int links)
      throws IOException {
    Path socket = files.folder(0).resolve(name + "-socket");
    try {
      listener.bind(UnixDomainSocketAddress.of(socket), 1024);
      ProcessBuilder command =
          installation.command("import packcall._hosts.worker.worker as w; w.main()");
      Collections.addAll(
          command.command(),
          files.folder(0).toString(),
          files.folder(1).toString(),
          name,
          Integer.toString(links));
      process = new WorkerProcess(command);
    } catch (IOException | RuntimeException failure) {
      listener.close();
      PoolFolder.delete(socket);
      throw failure;
    }
    memory = new WorkerMemory(files, name);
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
    Threads.daemon("packcall-accept-" + process.pid(), () -> accept(forJavaCalls, forPythonCalls))
        .start();
  }

  private void accept(Consumer<Link> forJavaCalls, Consumer<Link> forPythonCalls) {
    while (listener.isOpen()) {
      SocketChannel socket = null;
      try {
        socket = listener.accept();
        (readRole(socket) == 'S' ? forJavaCalls : forPythonCalls).accept(openChannel(socket));
      } catch (IOException | RuntimeException failure) {
        if (socket != null) {
          Channel.closeQuietly(socket);
        }
        if (listener.isOpen()) {
          Threads.log(System.Logger.Level.DEBUG, "cannot connect worker " + process.pid(), failure);
          process.awaitExit(50); // the cause may be a lack of descriptors, which lasts
        }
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
    socket.write(StandardCharsets.US_ASCII.encode(mailbox.name + "\n"));
    return new Channel(socket, mailbox.window(0, Channel.MAILBOX_BYTES));
  }

  @Override
  public void stopListening() {
    Channel.closeQuietly(listener);
  }
}
