package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.util.List;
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
import org.packcall.internal.util.Headroom;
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

  /** Each thread's innermost conversation. An array, as it must not keep this jar loaded. */
  private static final ThreadLocal<Object[]> INNERMOST =
      ThreadLocal.withInitial(() -> new Object[1]);

  /** How long a caller waits for the call that it has cancelled, however long the grace is. */
  private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  // A worker needs no GIL to read a message, so one that leaves it for this long is frozen.
  private static final long UNREAD_SLEEP_MILLIS = 500;
  private static final int UNREAD_SLEEPS = 10;

  final Worker worker;
  final Link link;
  final Object[] innermost = INNERMOST.get();
  final Conversation outer = (Conversation) innermost[0];

  /** Null if the link is not this conversation's to pass on. */
  private final Slot<Worker> slot;

  private Deadline deadline = Deadline.NONE;
  private boolean isNested;

  /** One of Python's own threads may be working for any call, as the event loop does. */
  private boolean servesAnyCall;

  private Call call;
  private int callId;
  private int takenBefore;
  private int unreadSleeps;

  /** Whether a whole message has gone, and nothing of the answer has been read. */
  private boolean awaiting;

  /** The tensors of the message that is being sealed. */
  private Staging staging;

  private boolean interrupted;
  private boolean late;

  /** How long a call that has been cancelled may take to end. */
  private Deadline grace;

  private volatile boolean cancelling;

  /** Whether the caller has gone, or is going, before its call has ended. */
  private boolean left;

  Conversation(Worker worker, Link link, Slot<Worker> slot) {
    this.worker = worker;
    this.link = link;
    this.slot = slot;
    innermost[0] = this;
  }

  /**
   * This thread's innermost conversation with that worker of the pool, or with any if it is null.
   */
  static Conversation find(WorkerPool pool, Worker worker) {
    Conversation found = (Conversation) INNERMOST.get()[0];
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
    Conversation inner = new Conversation(worker, link, null);
    inner.deadline = deadline;
    inner.isNested = true;
    inner.servesAnyCall = servesAnyCall;
    return inner;
  }

  boolean isNested() {
    return isNested;
  }

  boolean hasLeft() {
    return left;
  }

  /** Cancels a call that is still running at {@code limit}. */
  void endBy(Deadline limit) {
    if (limit.isBefore(deadline)) {
      deadline = limit;
    }
  }

  @Override
  public void close() {
    innermost[0] = outer;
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
    if (!link.enter()) {
      throw new NotTaken();
    }
    takenBefore = link.taken();
    try {
      checkConnected();
      link.send(call, this);
      awaitReply();
      open(link.read(call, this));
    } catch (Link.Closed closed) {
      if (!left) {
        afterLoss();
      }
      slot.sequel = this::seeOut;
    } catch (Throwable failure) {
      // The two sides are out of step. Plain stores say so, as there may be no stack for more.
      worker.brokenLink = link;
      worker.brokenBy = failure;
      worker.killIfBroken();
      throw failure;
    } finally {
      if (grace != null && !left) {
        cancelling = false;
      }
      link.leave();
    }
    updateMirrors(false, null);
    if (late) {
      throw worker.pool.dispatcher.timedOut(
          deadline,
          !left,
          left
              ? "it has been cancelled, and its worker is killed if it outlasts killGrace"
              : "the Python code has stopped");
    }
    if (interrupted) {
      throw Failures.interrupted();
    }
  }

  private void checkConnected() throws Link.Closed {
    if (worker.isGone()) {
      throw new Link.Closed();
    }
  }

  private void awaitReply() throws Link.Closed {
    while (true) {
      awaiting = true;
      boolean isReply = link.awaitIsReply(this);
      awaiting = false;
      if (isReply) {
        return;
      }
      serveCall();
      awaiting = true;
      sleepMillis(); // a loop of callbacks may never sleep
    }
  }

  /** On another thread: takes the reply that the caller did not wait for, or kills the worker. */
  private void seeOut() {
    try (Conversation rest = new Conversation(worker, link, null)) {
      rest.grace = grace;
      rest.left = true;
      rest.discardReply();
    } catch (Throwable failure) {
      worker.brokenBy = failure;
    } finally {
      cancelling = false;
    }
  }

  private void discardReply() {
    if (!link.enter()) {
      return;
    }
    Call reply = CallPool.lease();
    try {
      awaitReply();
      worker.open(reply, link.read(reply, this));
    } catch (Link.Closed closed) {
      // It was killed, or it died; the supervisor hears of that.
    } finally {
      link.leave();
      reply.close();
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

  private void afterLoss() {
    Headroom.forUpkeep();
    worker.killIfBroken();
    if (worker.brokenLink == link && worker.brokenBy instanceof Error inNestedCall) {
      throw inNestedCall;
    }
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
          deadline, true, "its worker was killed, and is being replaced");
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
    if (!link.enter()) {
      return;
    }
    try {
      while (!link.awaitIsReply(endless)) {
        serveCall();
      }
    } catch (Link.Closed closed) {
      // The thread, or its process, has no more to ask.
    } finally {
      link.leave();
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
      checkConnected(); // a nested call may have left the link out of step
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
    checkConnected();
    if (Thread.interrupted() && call != null) {
      interrupted = true;
      cancel();
    }
    if (deadline.hasPassed() && !late) {
      late = true;
      cancel();
    }
    if (grace != null) {
      return sleepMillisInGrace();
    }
    if (awaiting && deadline == Deadline.NONE && isUnreadSetup()) {
      if (++unreadSleeps > UNREAD_SLEEPS) {
        throw kill("it had stopped reading its messages");
      }
      return UNREAD_SLEEP_MILLIS;
    }
    return deadline.sleepMillis();
  }

  /** The library's own calls have no deadline, as an import may take any time. */
  private boolean isUnreadSetup() {
    return call != null && !call.counted && !worker.isControl(link) && link.taken() == takenBefore;
  }

  private long sleepMillisInGrace() throws Link.Closed {
    if (grace.hasPassed()) {
      throw kill(late ? "a call ran past its deadline" : "a call that was cancelled did not stop");
    }
    if (slot == null || !awaiting || grace.timeoutNanos() <= PATIENCE_NANOS) {
      return grace.sleepMillis();
    }
    Deadline patience = new Deadline(grace.start(), PATIENCE_NANOS);
    if (patience.hasPassed()) {
      left = true;
      throw new Link.Closed();
    }
    return patience.sleepMillis();
  }

  private Link.Closed kill(String because) {
    worker.kill(because);
    return new Link.Closed();
  }

  private void cancel() {
    if (grace != null) {
      return;
    }
    grace = Deadline.after(worker.pool.options.graceNanos());
    cancelling = true;
    int id = callId;
    Threads.background(
        () -> {
          // Python may not have begun the call yet, or be where it cannot be stopped.
          TVMValue found;
          while (cancelling
              && (found = worker.control("cancel", List.of(Integer.toUnsignedLong(id)))) != null
              && found.asList().isEmpty()) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
          }
        });
  }

  /** Copies a tensor to where the worker can use it. */
  Peer.Placement stage(Storage original, TensorInfo info, Message message) {
    if (staging == null) {
      staging = new Staging(worker.mirrors, worker::needsCopy);
      staging.add(message);
    }
    return staging.place(original, info);
  }
}
