package org.packcall.internal.pool;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.packcall.Device;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.WorkerDiedException;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.Mirrors;
import org.packcall.internal.carrier.TensorCarrier;
import org.packcall.internal.carrier.WorkerProcess;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Logs;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.Peer;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;
import org.packcall.internal.util.Waits;
import org.packcall.internal.wire.Wire;

/** One Python process of a pool: its links, and its end of the handle tables. */
final class Worker extends Peer implements Roster.Member {
  private static final long STOP_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long TRIM_NANOS = TimeUnit.SECONDS.toNanos(2);

  final WorkerPool pool;
  final WorkerProcess process;
  final TensorCarrier tensors;
  final Mirrors mirrors;
  final SetupLog.Progress progress = new SetupLog.Progress();

  /** What it was started with, which decides the places that it can take. */
  final Map<String, String> variables;

  /** Its place in the pool, once it has been active. Guarded by the supervisor. */
  int place;

  /** Counted only for recycling. */
  final AtomicLong calls = new AtomicLong();

  /** Whether it is to be recycled, once a successor is ready. */
  volatile boolean isDue;

  /** What cut a message short, after which it must be killed; and the link of that message. */
  volatile Throwable brokenBy;

  volatile Link brokenLink;

  /** When its memory was last measured. */
  volatile long measuredAt = System.nanoTime();

  /** Whether it has been called since the housekeeper last looked. */
  volatile boolean used;

  /** What {@link #used} was at that look. */
  private boolean owesFlush;

  private long trimmedAt = System.nanoTime();

  private final Launcher.Child child;
  private final Roster.Seat seat;

  /** One for each of the seat's slots. */
  private final Link[] forCalls;

  private final Set<Link> links = ConcurrentHashMap.newKeySet();

  private final ReentrantLock controlling = new ReentrantLock();
  private final CountDownLatch cleaned = new CountDownLatch(1);
  private volatile Link control;
  private volatile boolean disconnected;
  private volatile Deadline stopBy = Deadline.NONE;

  /** {@link #awaitLinks} comes next. */
  Worker(WorkerPool pool, Launcher.Child child, Map<String, String> variables) {
    super(
        new Pressure() {
          @Override
          public long residentBytes() {
            return Platform.residentBytes(child.process().pid());
          }
        });
    this.pool = pool;
    this.child = child;
    this.variables = variables;
    process = child.process();
    tensors = child.tensors();
    mirrors = new Mirrors(tensors);
    forCalls = new Link[pool.options.callsPerWorker()];
    seat = new Roster.Seat(forCalls.length);
    pressure.returnMemory = () -> control("trim_heap");
  }

  void awaitLinks() throws InterruptedException {
    BlockingQueue<Link> connected = new LinkedBlockingQueue<>();
    child.listen(link -> adopt(link, connected::add), link -> adopt(link, this::servePythonThread));
    long limit = pool.options.startTimeoutNanos();
    long start = System.nanoTime();
    for (int count = 0; control == null; ) {
      Link link = connected.poll(20, TimeUnit.MILLISECONDS);
      if (link != null && count < forCalls.length) {
        forCalls[count++] = link;
      } else if (link != null) {
        control = link;
      } else if (!process.isAlive()) {
        throw process.obituary("Python did not start: ");
      } else if (limit != 0 && System.nanoTime() - start > limit) {
        process.kill("it was not ready within the start timeout of " + limit / 1_000_000 + " ms");
      }
    }
  }

  private void adopt(Link link, Consumer<Link> use) {
    links.add(link);
    if (disconnected) {
      link.close();
    } else {
      use.accept(link);
    }
  }

  private void servePythonThread(Link link) {
    Runnable close = link::close;
    Runnable serve =
        () -> {
          try (Conversation conversation = new Conversation(this, link, null)) {
            conversation.serveUntilClosed();
          } finally {
            Threads.persist(close); // or Python's thread would wait for an answer for good
            links.remove(link);
          }
        };
    Threads.daemon("packcall-callbacks-" + process.pid(), serve).start();
  }

  boolean isControl(Link link) {
    return link == control;
  }

  /** For the holder of that slot. */
  Conversation converse(Slot<Worker> slot) {
    return new Conversation(this, forCalls[slot.number], slot);
  }

  /** Runs the set-up steps that it lacks, in this thread's conversation with it. */
  void catchUp(boolean waitForOthers) {
    pool.setupLog.catchUp(progress, waitForOthers, this::replay);
  }

  /** The same, through a slot that no call is waiting for. */
  void catchUpThrough(int slot) {
    try (Conversation conversation = new Conversation(this, forCalls[slot], null)) {
      conversation.worker.catchUp(true);
    } catch (Conversation.NotTaken gone) {
      throw process.obituary("");
    }
  }

  private void replay(SetupLog.Step step) {
    if (step.work() instanceof SharedHandle handle) {
      handle.in(this, step.timeoutNanos());
      return;
    }
    Remote unwanted = ((Recipe) step.work()).replay(this, step.timeoutNanos());
    if (unwanted != null) {
      unwanted.release();
    }
  }

  /**
   * Calls a built-in without waiting for a call to end, or with none named, only swaps releases. It
   * needs the GIL, so it may block for as long as the worker lives. Null if it failed.
   */
  TVMValue control(String builtin, Object... args) {
    controlling.lock();
    return controlLocked(builtin, args);
  }

  /** The same, but null too if earlier ones have not been answered in that time. */
  TVMValue controlWithin(long millis, String builtin, Object... args) {
    return Waits.lockWithin(controlling, millis) ? controlLocked(builtin, args) : null;
  }

  private TVMValue controlLocked(String builtin, Object... args) {
    Call call = null;
    try (Conversation conversation = new Conversation(this, control, null)) {
      call =
          builtin == null ? Call.releasing(pool.scope) : Call.named(pool.scope, builtin, 0, args);
      conversation.exchange(call);
      return Recipe.result(call);
    } catch (RuntimeException failure) {
      return null; // the worker or the pool has gone, which its callers are told
    } finally {
      controlling.unlock();
      if (call != null) {
        call.close();
      }
    }
  }

  /** The housekeeper's look at it. */
  void tick() {
    streams.recount();
    if (brokenBy != null && !disconnected) {
      Threads.background(this::killIfBroken);
    }
    if (stopBy.hasPassed()) {
      Threads.background(() -> process.kill("its exit handlers took too long"));
    }
    // What Python lets go of after a reply waits for a message, so one more follows a busy time.
    boolean wasUsed = used;
    used = false;
    if (control != null && !isGone() && !controlling.isLocked()) {
      if (System.nanoTime() - trimmedAt > TRIM_NANOS) {
        trimmedAt = System.nanoTime();
        if (tensors.needsTrim()) {
          Threads.background(this::trim);
        }
      } else if (!wasUsed && (owesFlush || hasReleases())) {
        Threads.background(() -> controlWithin(0, null));
        owesFlush = false;
      }
    }
    owesFlush |= wasUsed;
  }

  private void trim() {
    tensors.trim();
    controlWithin(0, "trim_memory");
  }

  @Override
  public Scope callbackScope() {
    return pool.scope;
  }

  @Override
  protected void admit(Message call) {
    if (Conversation.with(this).hasLeft()
        && !(exports.get(call.buffer.getLong(Wire.TARGET)) instanceof Logs)) {
      throw callerHasLeft();
    }
  }

  /** Only Java allocates shared memory, so a worker asks it for room for a result. */
  @Override
  public Object callBuiltin(String name, TVMValue[] args) throws Exception {
    if (!name.equals("allocate")) {
      return super.callBuiltin(name, args);
    }
    TensorCarrier.Room room = tensors.allocate(args[1].asLong());
    TensorInfo bytes =
        new TensorInfo(new TVMType("uint8"), new long[] {room.size()}, Device.cpu(), false);
    return new Message.Gift(room, bytes);
  }

  @Override
  public Remote resolve(Counted handle) {
    if (handle instanceof SharedHandle shared && shared.pool == pool) {
      return shared.in(this);
    }
    if (handle instanceof Remote remote && remote.peer == this) {
      return remote;
    }
    throw Pinning.foreign();
  }

  @Override
  public Placement place(Storage storage, TensorInfo info, Message message) {
    Placement placement = tensors.inPlace(storage);
    return placement != null ? placement : Conversation.with(this).stage(storage, info, message);
  }

  /** Whether the worker cannot use the memory as it stands. */
  boolean needsCopy(Storage memory) {
    Placement placement = tensors.inPlace(memory);
    if (placement != null) {
      placement.holder().release();
    }
    return placement == null && (memory.keeper() == null || memory.keeper().peer != this);
  }

  @Override
  public Storage borrow(Remote keeper, String file, long address, TensorInfo info) {
    try {
      Storage view = tensors.view(keeper, file, address, info.byteCount());
      Storage original = mirrors.original(view.location(), info);
      if (original == null) {
        return view;
      }
      view.release();
      return original;
    } catch (IOException failure) {
      throw new UncheckedIOException("cannot map a tensor of worker " + process.pid(), failure);
    }
  }

  /** Whether its end, once it comes, is the pool's doing. */
  boolean wasDismissed() {
    return stopBy != Deadline.NONE || process.wasKilled();
  }

  @Override
  public boolean isGone() {
    return disconnected || brokenBy != null;
  }

  @Override
  public Roster.Seat seat() {
    return seat;
  }

  @Override
  public boolean hasPinnedObjects() {
    return pins.get() != 0;
  }

  @Override
  public int streams() {
    return streams.count();
  }

  @Override
  public WorkerDiedException gone() {
    process.awaitExit(3000); // it may be running its exit handlers
    return process.obituary(
        seat.isRetired()
            ? "the handle is to an object in a worker that was recycled or reloaded; make the"
                + " object again: "
            : "the handle is to an object in a worker that has gone; make the object again: ");
  }

  /** Lets it run its exit handlers, for a limited time. It must be idle. */
  void stop() {
    stopBy = Deadline.after(STOP_NANOS);
    disconnect();
    pool.roster.remove(this);
  }

  void kill(String because) {
    Headroom.forUpkeep();
    process.kill(because);
    disconnect();
    pool.roster.remove(this);
    pool.supervisor.replenish();
  }

  void killIfBroken() {
    if (brokenBy != null && !disconnected) {
      kill("a message was cut short: " + brokenBy);
    }
  }

  private void disconnect() {
    disconnected = true;
    child.stopListening();
    links.forEach(Link::close);
  }

  /** For when its process has ended. */
  void cleanUp() {
    disconnect();
    tensors.close(); // first, so that no block that the table lets go of is used again
    mirrors.close();
    exports.clear();
    Platform.endSession(process.pid());
    cleaned.countDown();
  }

  /** Waits for the process to have ended, and its files and exports to have been dropped. */
  boolean awaitCleanUp(long millis) {
    return Threads.await(cleaned, millis);
  }

  /** An object's id differs from worker to worker. */
  @Override
  public int hashOf(long id) {
    return pool.hashCode();
  }
}
