package org.packcall.internal.carrier;

import static org.packcall.internal.Access.API;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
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
 * One thread's use of a link. While it is open, the thread's calls to that process are nested on
 * the same link, so a callback that calls Python needs no other.
 */
public final class Conversation implements AutoCloseable, Link.Patience {
  /** The process ended before it had read the call, which is ready to be sent to another. */
  public static final class NotTaken extends RuntimeException {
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

  // Python needs no GIL to read a message, so one that leaves it for this long is frozen.
  private static final long UNREAD_SLEEP_MILLIS = 500;
  private static final int UNREAD_SLEEPS = 10;

  public final LinkedPeer peer;
  public final Object[] innermost = INNERMOST.get();
  public final Conversation outer = (Conversation) innermost[0];

  private final Link link;

  /** Null if the link is not this conversation's to pass on. */
  private final Tenure tenure;

  /** The outermost on this link, which knows whether the two sides are out of step. */
  private Conversation first = this;

  private boolean isOutOfStep;
  private Deadline deadline = Deadline.NONE;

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

  public Conversation(LinkedPeer peer, Link link, Tenure tenure) {
    this.peer = peer;
    this.link = link;
    this.tenure = tenure;
    innermost[0] = this;
  }

  /** This thread's innermost conversation with a peer, or with any of a group. Null for none. */
  public static Conversation with(Object peerOrGroup) {
    Conversation found = (Conversation) INNERMOST.get()[0];
    while (found != null && found.peer != peerOrGroup && found.peer.group != peerOrGroup) {
      found = found.outer;
    }
    return found;
  }

  /** A conversation for a call made during this one's, which ends by the same deadline. */
  public Conversation nested() {
    Conversation inner = new Conversation(peer, link, null);
    inner.deadline = deadline;
    inner.first = first;
    inner.servesAnyCall = servesAnyCall;
    return inner;
  }

  public boolean isNested() {
    return first != this;
  }

  /** Whether one of Python's own threads began it. */
  public boolean isPythons() {
    return servesAnyCall;
  }

  /** Whether the link can carry no more calls. */
  public boolean isOutOfStep() {
    return first.isOutOfStep;
  }

  boolean hasLeft() {
    return left;
  }

  /** Cancels a call that is still running at {@code limit}. */
  public void endBy(Deadline limit) {
    if (limit.isBefore(deadline)) {
      deadline = limit;
    }
  }

  /** For the calls that are nested in it from now on. */
  public void endWhenever() {
    deadline = Deadline.NONE;
  }

  @Override
  public void close() {
    innermost[0] = outer;
  }

  /** Leaves the reply in the call's frame, opened. If the process dies, the call can be rewound. */
  public void exchange(Call request) {
    call = request;
    Staging arguments = null;
    try {
      Counted target = request.function == null ? null : API.claim(request.function).retain();
      try {
        long targetId = target == null ? 0 : peer.resolve(target).id;
        callId = request.nextId();
        try {
          peer.seal(request, targetId, callId);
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
      if (peer.isControl(link)) {
        peer.mirrors.tidy();
      } else if (!isNested()) {
        peer.mirrors.bound(true);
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
    if (!peer.isControl(link)) {
      peer.mirrors.update(toPython, servesAnyCall, current);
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
      tenure.sequel = this::seeOut;
    } catch (Throwable failure) {
      // The two sides are out of step. Plain stores say so, as there may be no stack for more.
      first.isOutOfStep = true;
      peer.brokenLink = link;
      peer.brokenBy = failure;
      peer.killIfBroken();
      throw failure;
    } finally {
      if (grace != null && !left) {
        cancelling = false;
      }
      link.leave();
    }
    updateMirrors(false, null);
    if (late) {
      throw peer.timedOut(deadline, left ? LinkedPeer.Fate.LEFT : LinkedPeer.Fate.STOPPED);
    }
    if (interrupted) {
      throw Failures.interrupted();
    }
  }

  private void checkConnected() throws Link.Closed {
    if (peer.isGone() || first.isOutOfStep) {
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

  /** On another thread: takes the reply that the caller did not wait for, or gives up. */
  private void seeOut() {
    try (Conversation rest = new Conversation(peer, link, null)) {
      rest.grace = peer.outwaitsLateCalls() ? null : grace;
      rest.left = true;
      isOutOfStep = !rest.discardReply();
    } catch (Throwable failure) {
      isOutOfStep = true;
      peer.brokenBy = failure;
    } finally {
      cancelling = false;
    }
  }

  private boolean discardReply() {
    if (!link.enter()) {
      return false;
    }
    Call reply = CallPool.lease();
    try {
      awaitReply();
      peer.open(reply, link.read(reply, this));
      return true;
    } catch (Link.Closed closed) {
      return false; // whoever watches the process hears of that
    } finally {
      link.leave();
      reply.close();
    }
  }

  private void open(int size) throws Link.Closed {
    try {
      peer.open(call, size);
    } catch (RuntimeException failure) {
      if (peer.isGone()) {
        throw new Link.Closed(); // the files that the reply names went with it
      }
      throw failure;
    }
    if (peer.isGone() && !call.incoming.isEmpty() && peer.hasEnded()) {
      throw new Link.Closed(); // so may the Java objects that it names
    }
  }

  private void afterLoss() {
    first.isOutOfStep = true;
    Headroom.forUpkeep();
    peer.killIfBroken();
    if (peer.brokenLink == link && peer.brokenBy instanceof Error inNestedCall) {
      throw inNestedCall;
    }
    peer.afterLoss(link);
    if (interrupted || late || deadline.hasPassed()) {
      updateMirrors(false, null); // not after a crash, when the call may be made again
    }
    if (interrupted) {
      throw Failures.interrupted();
    }
    if (late || deadline.hasPassed()) {
      throw peer.timedOut(deadline, LinkedPeer.Fate.GIVEN_UP);
    }
    throw link.taken() == takenBefore && peer.hasEnded() ? new NotTaken() : peer.obituary();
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
      peer.noteUse();
      updateMirrors(false, null);
      peer.mirrors.bound(false);
      peer.serve(upcall, size);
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
    return call != null && !call.counted && !peer.isControl(link) && link.taken() == takenBefore;
  }

  private long sleepMillisInGrace() throws Link.Closed {
    if (grace.hasPassed()) {
      throw kill(late ? "a call ran past its deadline" : "a call that was cancelled did not stop");
    }
    if (tenure == null || !awaiting || grace.timeoutNanos() <= PATIENCE_NANOS) {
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
    peer.giveUp(link, because);
    return new Link.Closed();
  }

  private void cancel() {
    if (grace != null) {
      return;
    }
    grace = Deadline.after(peer.graceNanos());
    cancelling = true;
    int id = callId;
    Threads.background(
        () -> {
          // Python may not have begun the call yet, or be where it cannot be stopped.
          TVMValue found;
          while (cancelling
              && (found = peer.control("cancel", List.of(Integer.toUnsignedLong(id)))) != null
              && found.asList().isEmpty()) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
          }
        });
  }

  /** Copies a tensor to where Python can use it. */
  Peer.Placement stage(Storage original, TensorInfo info, Message message) {
    if (staging == null) {
      staging = new Staging(peer.mirrors, peer::needsCopy);
      staging.add(message);
    }
    return staging.place(original, info);
  }
}
