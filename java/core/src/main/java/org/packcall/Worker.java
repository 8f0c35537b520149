package org.packcall;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** One Python process of a pool: its channels, and its end of the handle tables. */
final class Worker extends Peer {
  private static final long STOP_MILLIS = 2000;

  final WorkerPool pool;
  final WorkerProcess process;
  final WorkerMemory memory;

  /** Held while set-up steps are replayed here. */
  final ReentrantLock replaying = new ReentrantLock();

  /** The number of the last set-up step that this worker has been given. */
  volatile long lastStep;

  // Guarded by the roster's lock.
  final Deque<Channel> idle = new ArrayDeque<>();
  long calls;
  long idleSince;
  volatile boolean retired;

  /** When its memory was last measured. */
  volatile long measuredAt = System.nanoTime();

  /** Whether it has been called since the housekeeper last looked. */
  volatile boolean used;

  /** What {@link #used} was at that look. */
  boolean owesFlush;

  private final ServerSocketChannel listener;
  private final Set<Channel> channels = ConcurrentHashMap.newKeySet();
  private final BlockingQueue<Channel> connected = new LinkedBlockingQueue<>();
  private final ReentrantLock controlling = new ReentrantLock();
  private final CountDownLatch cleaned = new CountDownLatch(1);
  private volatile Channel control;
  private volatile boolean disconnected;
  private volatile boolean stopped;

  private Worker(
      WorkerPool pool, String name, ServerSocketChannel listener, WorkerProcess process) {
    super(new Pressure(Long.toString(process.pid()), null));
    this.pool = pool;
    this.process = process;
    this.listener = listener;
    memory = new WorkerMemory(pool.files, name);
    pressure.returnMemory = () -> control("trim_heap");
  }

  /** Starts the process; {@link #awaitChannels} comes next. */
  static Worker launch(WorkerPool pool, String name) throws IOException {
    Path socket = pool.files.folder(0).resolve(name + "-socket");
    ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      listener.bind(UnixDomainSocketAddress.of(socket), 1024);
      WorkerProcess process =
          new WorkerProcess(
              pool.installation,
              pool.files.folder(0).toString(),
              pool.files.folder(1).toString(),
              name,
              Integer.toString(pool.options.callsPerWorker()));
      return new Worker(pool, name, listener, process);
    } catch (IOException | RuntimeException failure) {
      listener.close();
      PoolFolder.delete(socket);
      throw failure;
    }
  }

  /** {@code onExit} runs when the process has ended. */
  void awaitChannels(Runnable onExit) throws InterruptedException {
    process.watch(
        () -> {
          cleanUp();
          onExit.run();
        });
    Threads.daemon("packcall-accept-" + process.pid(), this::accept).start();
    long limit = pool.options.startTimeoutNanos();
    long start = System.nanoTime();
    while (control == null) {
      Channel channel = connected.poll(20, TimeUnit.MILLISECONDS);
      if (channel != null && idle.size() < pool.options.callsPerWorker()) {
        idle.add(channel);
      } else if (channel != null) {
        control = channel;
      } else if (!process.isAlive()) {
        throw process.obituary("Python did not start: ");
      } else if (limit != 0 && System.nanoTime() - start > limit) {
        process.kill("it was not ready within the start timeout of " + limit / 1_000_000 + " ms");
      }
    }
  }

  private void accept() {
    while (listener.isOpen()) {
      SocketChannel socket = null;
      try {
        socket = listener.accept();
        greet(socket);
      } catch (IOException | RuntimeException failure) {
        if (socket != null) {
          Channel.closeQuietly(socket);
        }
        if (!disconnected) {
          Threads.log(System.Logger.Level.DEBUG, "cannot connect worker " + process.pid(), failure);
          process.awaitExit(50); // the cause may be a lack of descriptors, which lasts
        }
      }
    }
  }

  private void greet(SocketChannel socket) throws IOException {
    ByteBuffer role = ByteBuffer.allocate(1);
    if (socket.read(role) < 1) {
      throw new IOException("the worker hung up");
    }
    MappedFile mailbox = memory.create("m", Channel.MAILBOX_BYTES);
    socket.write(StandardCharsets.US_ASCII.encode(mailbox.name + "\n"));
    Channel channel = new Channel(socket, mailbox.window(0, Channel.MAILBOX_BYTES));
    channels.add(channel);
    if (disconnected) {
      channel.close();
    } else if (role.get(0) == 'S') {
      connected.add(channel);
    } else {
      Threads.daemon("packcall-callbacks-" + process.pid(), () -> servePythonThread(channel))
          .start();
    }
  }

  private void servePythonThread(Channel channel) {
    try (Conversation conversation = new Conversation(this, channel)) {
      conversation.serveUntilClosed();
    } finally {
      channels.remove(channel);
      channel.close();
    }
  }

  /**
   * Calls a built-in without waiting for a call to end, or with none named, only swaps releases. It
   * needs the GIL, so it may block for as long as the worker lives. Null if it failed.
   */
  TVMValue control(String builtin, Object... args) {
    controlling.lock();
    Call call = null;
    try (Conversation conversation = new Conversation(this, control)) {
      call =
          builtin == null ? Call.releasing(pool.scope) : Call.named(pool.scope, builtin, 0, args);
      conversation.exchange(call);
      return Recipe.result(call);
    } catch (RuntimeException failure) {
      return null; // the worker or the pool has gone, which its callers are told
    } finally {
      if (call != null) {
        call.close();
      }
      controlling.unlock();
    }
  }

  /** Carries the releases of both sides across while no call does. */
  void flushSoon() {
    if (!controlling.isLocked()) {
      Threads.background(() -> control(null));
    }
  }

  @Override
  Transport transport() {
    return pool;
  }

  @Override
  Remote resolve(Counted handle) {
    if (handle instanceof SharedHandle shared && shared.pool == pool) {
      return shared.in(this);
    }
    if (handle instanceof Remote remote && remote.peer == this) {
      return remote;
    }
    throw Pinning.foreign();
  }

  @Override
  Placement place(Storage storage, TensorInfo info, Message message) {
    Placement placement = memory.inPlace(storage);
    return placement != null ? placement : Conversation.with(this).stage(storage, info, message);
  }

  @Override
  Storage borrow(Remote keeper, String file, long address, long bytes) {
    try {
      return memory.view(keeper, file, address, bytes);
    } catch (IOException failure) {
      throw new UncheckedIOException("cannot map a tensor of worker " + process.pid(), failure);
    }
  }

  /** Whether its end, once it comes, is the pool's doing. */
  boolean wasDismissed() {
    return stopped || process.wasKilled();
  }

  boolean isConnected() {
    return control != null && !disconnected;
  }

  boolean isGone() {
    return disconnected;
  }

  /** Lets it run its exit handlers, for a limited time. It must be idle. */
  void stop() {
    stopped = true;
    disconnect();
    Threads.background(
        () -> {
          if (!process.awaitExit(STOP_MILLIS)) {
            process.kill("its exit handlers took too long");
          }
        });
  }

  void kill(String because) {
    pool.roster.remove(this);
    process.kill(because);
    disconnect();
  }

  private void disconnect() {
    disconnected = true;
    Channel.closeQuietly(listener);
    channels.forEach(Channel::close);
  }

  private void cleanUp() {
    disconnect();
    memory.close(); // first, so that no block that the table lets go of is used again
    exports.clear();
    cleaned.countDown();
  }

  /** Waits for the process to have ended, and its files and exports to have been dropped. */
  boolean awaitCleanUp(long millis) {
    return Threads.await(cleaned, millis);
  }
}
