package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.Staging;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.CallPool;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.Peer;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;

/**
 * One thread's use of a link. While it is open, the thread's calls to that worker are nested on the
 * same link, so a callback that calls Python needs no free worker.
 */
final class Conversation implements AutoCloseable, Link.Patience {
  /** The worker ended before it had read the call, which is ready to be sent to another. */
  static final class NotTaken extends RuntimeException {
    private static final long serialVersionUID = 1;

    NotTaken() {
      super(null, null, false, false);
    }
  }

  private static final ThreadLocal<Conversation> INNERMOST = new ThreadLocal<>();
  private static final long GRACE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  final Worker worker;
  final Link link;
  private final Conversation outer = INNERMOST.get();

  private Deadline deadline = Deadline.NONE;

  /** Whether the call is cancelled, and not killed, at its deadline. */
  private boolean lenient;

  private boolean isNested;

  /** One of Python's own threads may be working for any call, as the event loop does. */
  private boolean servesAnyCall;

  private Call call;
  private int callId;

  /** The tensors of the message that is being sealed. */
  private Staging staging;

  private boolean interrupted;
  private boolean late;

  /** How long a call that has been cancelled may take to end. */
  private Deadline grace;

  private volatile boolean cancelling;

  Conversation(Worker worker, Link link) {
    this.worker = worker;
    this.link = link;
    INNERMOST.set(this);
  }

  /**
   * This thread's innermost conversation with that worker of the pool, or with any if it is null.
   */
  static Conversation find(WorkerPool pool, Worker worker) {
    Conversation found = INNERMOST.get();
    while (found != null && (worker == null ? found.worker.pool != pool : found.worker != worker)) {
      found = found.outer;
    }
    return found;
  }

  static Conversation with(Worker worker) {
    return find(worker.pool, worker);
  }

  /** A conversation for a call made during this one's, which ends by the same deadline. */
  Conversation nested() {
    Conversation inner = new Conversation(worker, link);
    inner.deadline = deadline;
    inner.lenient = lenient;
    inner.isNested = true;
    inner.servesAnyCall = servesAnyCall;
    return inner;
  }

  /** Kills the worker if a call is still running at {@code limit}. */
  void endBy(Deadline limit) {
    if (limit.isBefore(deadline)) {
      deadline = limit;
      // A call that spent most of its time in the queue says nothing against the worker, and
      // killing for those would turn an overload into an outage.
      lenient = limit.remainingNanos() < limit.timeoutNanos() / 2;
    }
  }

  @Override
  public void close() {
    INNERMOST.set(outer);
  }

  /** Leaves the reply in the call's frame, opened. If the worker dies, the call can be rewound. */
  void exchange(Call request) {
    call = request;
    Staging arguments = null;
    try {
      Counted target = request.function == null ? null : API.claim(request.function).retain();
      try {
        long targetId = target == null ? 0 : worker.resolve(target).id;
        callId = request.nextId();
        try {
          worker.seal(request, targetId, callId);
        } finally {
          arguments = takeStaging();
        }
        updateMirrors(true, arguments);
        deliver();
      } finally {
        if (target != null) {
          target.release();
        }
      }
    } finally {
      if (arguments != null) {
        arguments.close(returnedGenerator());
      }
      if (worker.isControl(link)) {
        worker.mirrors.tidy();
      } else if (!isNested) {
        worker.mirrors.bound(true);
      }
      call = null;
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private boolean returnedGenerator() {
    for (Message.Incoming handle : call.incoming) {
      if (handle.name != null && handle.name.endsWith("generator")) {
        return true;
      }
    }
    return false;
  }

  private Staging takeStaging() {
    Staging taken = staging;
    staging = null;
    return taken;
  }

  private void updateMirrors(boolean toPython, Staging current) {
    if (!worker.isControl(link)) {
      worker.mirrors.update(toPython, servesAnyCall, current);
    }
  }

  private void deliver() {
    int takenBefore = link.taken();
    try {
      link.send(call, this);
      while (!link.awaitIsReply(this)) {
        serveCall();
        sleepMillis(); // a loop of callbacks may never sleep
      }
      open(link.read(call, this));
    } catch (Link.Closed closed) {
      afterLoss(takenBefore);
    } catch (RuntimeException | Error failure) {
      worker.kill("a message was cut short: " + failure); // the two sides are out of step
      throw failure;
    } finally {
      if (grace != null) {
        cancelling = false;
      }
    }
    updateMirrors(false, null);
    if (late) {
      throw worker.pool.dispatcher.timedOut(
          deadline, "it was cancelled, having spent most of that time in the queue");
    }
    if (interrupted) {
      throw Failures.interrupted();
    }
  }

  private void open(int size) throws Link.Closed {
    try {
      worker.open(call, size);
    } catch (RuntimeException failure) {
      if (worker.isGone()) {
        throw new Link.Closed(); // the files that the reply names went with it
      }
      throw failure;
    }
    if (worker.isGone() && !call.incoming.isEmpty() && !worker.process.isAlive()) {
      throw new Link.Closed(); // so may the Java objects that it names
    }
  }

  private void afterLoss(int takenBefore) {
    worker.process.ensureEnded();
    worker.pool.supervisor.ended(worker);
    if (worker.awaitCleanUp(1000)) {
      worker.exports.clear(); // this call may have added to it since
    }
    if (interrupted || late || deadline.hasPassed()) {
      updateMirrors(false, null); // not after a crash, when the call may be made again
    }
    if (interrupted) {
      throw Failures.interrupted();
    }
    if (late || deadline.hasPassed()) {
      throw worker.pool.dispatcher.timedOut(
          deadline, "its worker was killed, and is being replaced");
    }
    if (link.taken() == takenBefore && !worker.process.isAlive()) {
      throw new NotTaken();
    }
    throw worker.process.obituary("");
  }

  /** Answers the calls of one of Python's own threads. */
  void serveUntilClosed() {
    servesAnyCall = true;
    Link.Patience endless =
        () -> {
          Thread.interrupted(); // left by a callback, it would end every sleep
          return 0;
        };
    try {
      while (!link.awaitIsReply(endless)) {
        serveCall();
      }
    } catch (Link.Closed closed) {
      // The thread, or its process, has no more to ask.
    }
  }

  private void serveCall() throws Link.Closed {
    Call upcall = CallPool.lease();
    try {
      int size = link.read(upcall, this);
      updateMirrors(false, null);
      worker.mirrors.bound(false);
      worker.serve(upcall, size);
      updateMirrors(true, staging);
      link.send(upcall, this);
    } finally {
      if (staging != null) {
        takeStaging().close(false);
      }
      upcall.close();
    }
  }

  @Override
  public long sleepMillis() throws Link.Closed {
    if (worker.isGone()) {
      throw new Link.Closed();
    }
    if (Thread.interrupted() && call != null) {
      interrupted = true;
      cancel();
    }
    if (deadline.hasPassed() && !late) {
      late = true;
      if (!lenient) {
        throw kill("a call ran past its deadline");
      }
      cancel();
    }
    if (grace != null && grace.hasPassed()) {
      throw kill("a call that was cancelled did not stop");
    }
    return (grace != null ? grace : deadline).sleepMillis();
  }

  private Link.Closed kill(String because) {
    worker.kill(because);
    return new Link.Closed();
  }

  private void cancel() {
    if (grace != null) {
      return;
    }
    grace = Deadline.after(GRACE_NANOS);
    cancelling = true;
    int id = callId;
    Threads.background(
        () -> {
          // Python may not have begun the call yet.
          TVMValue found;
          while (cancelling
              && (found = worker.control("cancel", Integer.toUnsignedLong(id))) != null
              && !found.asBoolean()) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
          }
        });
  }

  /** Copies a tensor to where the worker can use it. */
  Peer.Placement stage(Storage original, TensorInfo info, Message message) {
    if (staging == null) {
      staging = new Staging(worker.mirrors);
      staging.add(message, worker::needsCopy);
    }
    return staging.place(original, info.byteCount());
  }
}
