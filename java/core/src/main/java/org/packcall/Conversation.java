package org.packcall;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * One thread's use of a channel. While it is open, the thread's calls to that worker are nested on
 * the same channel, so a callback that calls Python needs no free worker.
 */
final class Conversation implements AutoCloseable, Channel.Patience {
  /** The worker ended before it had read the call, which is ready to be sent to another. */
  static final class NotTaken extends RuntimeException {
    private static final long serialVersionUID = 1;

    NotTaken() {
      super(null, null, false, false);
    }
  }

  private record Staged(Storage original, WorkerMemory.Block block, long bytesToCopyBack) {}

  private static final ThreadLocal<Conversation> INNERMOST = new ThreadLocal<>();
  private static final long GRACE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  final Worker worker;
  final Channel channel;
  private final Conversation outer = INNERMOST.get();

  private Deadline deadline = Deadline.NONE;

  /** Whether the call is cancelled, and not killed, at its deadline. */
  private boolean lenient;

  private Call call;
  private int callId;
  private List<Staged> staged;
  private boolean interrupted;
  private boolean late;

  /** How long a call that has been cancelled may take to end. */
  private Deadline grace;

  private volatile boolean cancelling;

  Conversation(Worker worker, Channel channel) {
    this.worker = worker;
    this.channel = channel;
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
    Conversation inner = new Conversation(worker, channel);
    inner.deadline = deadline;
    inner.lenient = lenient;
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
    try {
      Counted target = request.function == null ? null : request.function.claim.retain();
      try {
        long targetId = target == null ? 0 : worker.resolve(target).id;
        callId = request.nextId();
        worker.seal(request, targetId, callId);
        deliver();
      } finally {
        if (target != null) {
          target.release();
        }
      }
    } finally {
      dropStaged();
      call = null;
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void deliver() {
    int takenBefore = channel.taken();
    try {
      channel.send(call, this);
      while (!channel.awaitIsReply(this)) {
        serveCall();
        sleepMillis(); // a loop of callbacks may never sleep
      }
      open(channel.read(call, this));
    } catch (Channel.Closed closed) {
      afterLoss(takenBefore);
    } catch (RuntimeException | Error failure) {
      worker.kill("a message was cut short: " + failure); // the two sides are out of step
      throw failure;
    } finally {
      if (grace != null) {
        cancelling = false;
      }
    }
    if (late) {
      throw worker.pool.timedOut(
          deadline, "it was cancelled, having spent most of that time in the queue");
    }
    if (interrupted) {
      throw Errors.interrupted();
    }
    copyBack();
  }

  private void open(int size) throws Channel.Closed {
    try {
      worker.open(call, size);
    } catch (RuntimeException failure) {
      if (worker.isGone()) {
        throw new Channel.Closed(); // the files that the reply names went with it
      }
      throw failure;
    }
    if (worker.isGone() && !call.incoming.isEmpty() && !worker.process.isAlive()) {
      throw new Channel.Closed(); // so may the Java objects that it names
    }
  }

  private void afterLoss(int takenBefore) {
    worker.process.ensureEnded();
    worker.pool.supervisor.ended(worker);
    if (worker.awaitCleanUp(1000)) {
      worker.exports.clear(); // this call may have added to it since
    }
    if (interrupted) {
      throw Errors.interrupted();
    }
    if (late || deadline.hasPassed()) {
      throw worker.pool.timedOut(deadline, "its worker was killed, and is being replaced");
    }
    if (channel.taken() == takenBefore && !worker.process.isAlive()) {
      throw new NotTaken();
    }
    throw worker.process.obituary("");
  }

  /** Answers the calls of one of Python's own threads. */
  void serveUntilClosed() {
    Channel.Patience endless =
        () -> {
          Thread.interrupted(); // left by a callback, it would end every sleep
          return 0;
        };
    try {
      while (!channel.awaitIsReply(endless)) {
        serveCall();
      }
    } catch (Channel.Closed closed) {
      // The thread, or its process, has no more to ask.
    }
  }

  private void serveCall() throws Channel.Closed {
    Call upcall = CallPool.lease();
    try {
      worker.serve(upcall, channel.read(upcall, this));
      channel.send(upcall, this);
    } finally {
      upcall.close();
    }
  }

  @Override
  public long sleepMillis() throws Channel.Closed {
    if (worker.isGone()) {
      throw new Channel.Closed();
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

  private Channel.Closed kill(String because) {
    worker.kill(because);
    return new Channel.Closed();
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

  /** Copies a tensor to where the worker can map it. An argument is copied back after the call. */
  Peer.Placement stage(Storage original, TensorInfo info, Message message) {
    long bytes = info.byteCount();
    long back = info.readOnly() ? 0 : bytes;
    if (message == call && staged != null) {
      for (Staged earlier : staged) {
        if (earlier.original() == original && earlier.bytesToCopyBack() >= bytes) {
          return earlier.block().placement(); // f(x, out = x) sees one array
        }
      }
    }
    WorkerMemory.Block block = worker.memory.allocate(bytes);
    try {
      Storage.copy(original, block, bytes);
      if (message == call && back > 0) {
        staged = staged == null ? new ArrayList<>() : staged;
        staged.add(new Staged(original, block, back));
        block.tryRetain();
      }
      return block.placement();
    } finally {
      block.release();
    }
  }

  private void copyBack() {
    if (staged != null) {
      staged.forEach(copy -> Storage.copy(copy.block(), copy.original(), copy.bytesToCopyBack()));
    }
  }

  private void dropStaged() {
    if (staged != null) {
      staged.forEach(copy -> copy.block().release());
      staged = null;
    }
  }
}
