package org.packcall.internal.pool.local;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.packcall.internal.carrier.Endpoint;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.TensorCarrier;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;

/** For a Python on this machine. For each doorbell that it opens, it is given a mailbox. */
public final class LocalEndpoint implements Endpoint {
  private final SharedFiles files;
  private final String name;
  private final Path address;
  private final WorkerMemory memory;
  private final Runnable onRestore = this::listenAgain;
  private final Doorbell.Door door;

  /** One that has yet to say what it is for. */
  private volatile Doorbell newcomer;

  private volatile boolean stopped;

  public LocalEndpoint(SharedFiles files) throws IOException {
    this.files = files;
    files.restore();
    name = files.newPeerName();
    address = files.folder(0).resolve(name + "-socket");
    memory = new WorkerMemory(files, name);
    door = Platform.HAS_UNIX_SOCKETS ? new Sockets(address) : new Pipes(address);
    try {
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

  private synchronized void listenAgain() {
    try {
      if (!stopped) {
        door.repair();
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
      Doorbell doorbell = null;
      Link link = null;
      try {
        if ((newcomer = doorbell = door.accept()) == null) {
          continue;
        }
        Consumer<Link> use = doorbell.readRole() == 'S' ? forJavaCalls : forPythonCalls;
        newcomer = null;
        use.accept(link = openChannel(doorbell));
      } catch (IOException | RuntimeException | OutOfMemoryError failure) {
        abandon(doorbell, link);
        if (!stopped) {
          Headroom.forUpkeep();
          Threads.log(System.Logger.Level.DEBUG, "cannot connect " + address, failure);
          LockSupport.parkNanos(50_000_000); // the cause may be a lack of descriptors, which lasts
        }
      }
    }
  }

  /** Either may be null. It waits for room on the heap, with no lambda, which would need some. */
  private static void abandon(Doorbell doorbell, Link link) {
    while (doorbell != null) {
      try {
        Headroom.forUpkeep();
        if (link != null) {
          link.close();
        }
        Channel.closeQuietly(doorbell);
        return;
      } catch (OutOfMemoryError passing) {
        LockSupport.parkNanos(50_000_000);
      }
    }
  }

  private Link openChannel(Doorbell doorbell) throws IOException {
    MappedFile mailbox = memory.create("m", Channel.MAILBOX_BYTES);
    try {
      doorbell.answer((mailbox.name + "\n").getBytes(StandardCharsets.US_ASCII));
      return new Channel(doorbell, mailbox);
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
    Channel.closeQuietly(door);
    Channel.closeQuietly(newcomer);
  }
}
