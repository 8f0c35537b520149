package org.packcall.internal.carrier;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.packcall.Device;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Logs;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.Peer;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;
import org.packcall.internal.util.Waits;
import org.packcall.internal.wire.Wire;

/** Python in another process, a pool's worker or a gateway's client: its links and its tensors. */
public abstract class LinkedPeer extends Peer {
  /** What has become of a call that ran past its deadline. */
  protected enum Fate {
    STOPPED,
    LEFT,
    GIVEN_UP
  }

  private static final long TRIM_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** What cut a message short, and the link of that message. */
  public volatile Throwable brokenBy;

  protected volatile Link brokenLink;

  /** What it belongs to, for {@link Conversation#with}. */
  final Object group;

  public final ExtraLinks extraLinks = new ExtraLinks(this);

  final Mirrors mirrors;
  protected final TensorCarrier tensors;
  protected final Set<Link> links = ConcurrentHashMap.newKeySet();

  /** For cancellations and releases, which must not wait for a call to end. */
  protected volatile Link control;

  protected volatile boolean disconnected;

  private final Endpoint endpoint;
  private final ReentrantLock controlling = new ReentrantLock();

  /** Whether a call has crossed since the housekeeper last looked. */
  private volatile boolean used;

  /** What {@link #used} was at that look. */
  private boolean owesFlush;

  private long trimmedAt = System.nanoTime();

  protected LinkedPeer(Object group, Endpoint endpoint, Pressure pressure) {
    super(pressure);
    this.group = group;
    this.endpoint = endpoint;
    tensors = endpoint.tensors();
    mirrors = new Mirrors(tensors);
  }

  public abstract boolean isGone();

  /** Whether the process is known to run no more. */
  protected abstract boolean hasEnded();

  /** Acts on {@link #brokenBy}, if that is set. */
  public abstract void killIfBroken();

  /** Ends the wait for a call that will not end. */
  protected abstract void giveUp(Link link, String because);

  /** For when a link has closed under a call. */
  protected abstract void afterLoss(Link link);

  /** What that call throws. */
  protected abstract RuntimeException obituary();

  /** How long a call that has been cancelled may take to end. */
  protected abstract long graceNanos();

  /** Whether a call that its caller has left may outlast that. */
  protected boolean outwaitsLateCalls() {
    return false;
  }

  protected abstract RuntimeException timedOut(Deadline deadline, Fate fate);

  /** Serves the links of Python's own threads, and hands over those for Java's calls. */
  protected final void listen(Consumer<Link> forJavaCalls) {
    endpoint.listen(
        link -> adopt(link, forJavaCalls), link -> adopt(link, this::servePythonThread));
  }

  protected void adopt(Link link, Consumer<Link> use) {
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
            Thread.currentThread().setContextClassLoader(applicationLoader());
            conversation.serveUntilClosed();
          } catch (RuntimeException | VirtualMachineError outOfStep) {
            // The application's handler of uncaught exceptions could take it for one of its own.
            Threads.log(System.Logger.Level.WARNING, "a link has been closed: " + outOfStep, null);
          } finally {
            Threads.persist(close); // or Python's thread would wait for an answer for good
            links.remove(link);
          }
        };
    Threads.daemon("packcall-callbacks", serve).start();
  }

  final boolean isControl(Link link) {
    return link == control;
  }

  protected final boolean controlIsBusy() {
    return controlling.isLocked();
  }

  public final void noteUse() {
    if (!used) {
      used = true;
    }
  }

  /**
   * Calls a built-in without waiting for a call to end, or with none named, only swaps releases. It
   * needs the GIL, so it may block for as long as the process lives. Null if it failed.
   */
  public TVMValue control(String builtin, Object... args) {
    controlling.lock();
    return controlLocked(builtin, args);
  }

  /** The same, but null too if earlier ones have not been answered in that time. */
  public TVMValue controlWithin(long millis, String builtin, Object... args) {
    return Waits.lockWithin(controlling, millis) ? controlLocked(builtin, args) : null;
  }

  private TVMValue controlLocked(String builtin, Object... args) {
    Call call = null;
    try (Conversation conversation = new Conversation(this, control, null)) {
      call =
          builtin == null
              ? Call.releasing(callbackScope())
              : Call.named(callbackScope(), builtin, 0, args);
      conversation.exchange(call);
      return call.kind() == Wire.RETURN ? call.reader.readValue(false) : null;
    } catch (RuntimeException failure) {
      return null; // the process has gone, which its callers are told
    } finally {
      controlling.unlock();
      if (call != null) {
        call.close();
      }
    }
  }

  /** The housekeeper's look at it. */
  public void look() {
    streams.recount();
    if (brokenBy != null && !disconnected) {
      Threads.background(this::killIfBroken);
    }
    // What Python lets go of after a reply waits for a message, so one more follows a busy time.
    boolean wasUsed = used;
    used = false;
    if (control != null && !isGone() && !controlIsBusy()) {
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
  protected void admit(Message call) {
    if (Conversation.with(this).hasLeft()
        && !(exports.get(call.buffer.getLong(Wire.TARGET)) instanceof Logs)) {
      throw callerHasLeft();
    }
  }

  @Override
  protected void streamEnded(Remote stream) {
    super.streamEnded(stream);
    extraLinks.streamEnded(stream);
  }

  /** Only Java allocates shared memory, so Python asks it for room for a result. */
  @Override
  public Object callBuiltin(String name, TVMValue[] args, Scope scope) throws Exception {
    if (!name.equals("allocate")) {
      return super.callBuiltin(name, args, scope);
    }
    TensorCarrier.Room room = tensors.allocate(args[1].asLong());
    TensorInfo bytes =
        new TensorInfo(new TVMType("uint8"), new long[] {room.size()}, Device.cpu(), false);
    return new Message.Gift(room, bytes);
  }

  @Override
  public Placement place(Storage storage, TensorInfo info, Message message) {
    Placement placement = tensors.inPlace(storage);
    return placement != null ? placement : Conversation.with(this).stage(storage, info, message);
  }

  /** Whether Python cannot use the memory as it stands. */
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
      throw new UncheckedIOException("cannot map a tensor of Python's", failure);
    }
  }

  protected final void disconnect() {
    disconnected = true;
    endpoint.stopListening();
    links.forEach(Link::close);
  }

  /** Lets go of all that Python held, once it has gone. */
  protected final void dropAll() {
    disconnect();
    tensors.close(); // first, so that no block that the table lets go of is used again
    mirrors.close();
    exports.clear();
  }
}
