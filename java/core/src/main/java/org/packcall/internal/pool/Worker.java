package org.packcall.internal.pool;

import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.packcall.WorkerDiedException;
import org.packcall.internal.carrier.Conversation;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.LinkedPeer;
import org.packcall.internal.carrier.WorkerProcess;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;

/** One Python process of a pool: its links, and its end of the handle tables. */
final class Worker extends LinkedPeer implements Roster.Member {
  private static final long STOP_NANOS = TimeUnit.SECONDS.toNanos(2);

  final WorkerPool pool;
  final WorkerProcess process;
  final SetupLog.Progress progress = new SetupLog.Progress();

  /** What it was started with, which decides the places that it can take. */
  final Map<String, String> variables;

  /** Its place in the pool, once it has been active. Guarded by the supervisor. */
  int place;

  /** Counted only for recycling. */
  final AtomicLong calls = new AtomicLong();

  /** Whether it is to be recycled, once a successor is ready. */
  volatile boolean isDue;

  /** Whether a call has ended since its memory was last measured. */
  volatile boolean isUnmeasured;

  /** When its memory was last measured. */
  volatile long measuredAt = System.nanoTime();

  private final Roster.Seat seat;

  /** One for each of the seat's slots. */
  private final Link[] forCalls;

  private final CountDownLatch cleaned = new CountDownLatch(1);
  private volatile Deadline stopBy = Deadline.NONE;

  /** {@link #awaitLinks} comes next. */
  Worker(WorkerPool pool, Launcher.Child child, Map<String, String> variables) {
    super(
        pool,
        child.endpoint(),
        new Pressure() {
          @Override
          public long residentBytes() {
            return Platform.residentBytes(child.process().pid());
          }
        });
    this.pool = pool;
    this.variables = variables;
    process = child.process();
    forCalls = new Link[pool.options.callsPerWorker()];
    seat = new Roster.Seat(forCalls.length);
    pressure.returnMemory = () -> control("trim_heap");
  }

  void awaitLinks() throws InterruptedException {
    BlockingQueue<Link> connected = new LinkedBlockingQueue<>();
    listen(
        link -> {
          if (control == null) {
            connected.add(link);
          } else {
            extraLinks.add(link);
          }
        });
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
      ((Worker) conversation.peer).catchUp(true);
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

  @Override
  public void look() {
    if (stopBy.hasPassed()) {
      Threads.background(() -> process.kill("its exit handlers took too long"));
    }
    super.look();
  }

  @Override
  public Scope callbackScope() {
    return pool.scope;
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

  @Override
  public void killIfBroken() {
    if (brokenBy != null && !disconnected) {
      kill("a message was cut short: " + brokenBy);
    }
  }

  @Override
  protected void giveUp(Link link, String because) {
    kill(because);
  }

  @Override
  protected void afterLoss(Link link) {
    process.ensureEnded();
    pool.supervisor.ended(this);
    if (awaitCleanUp(1000)) {
      exports.clear(); // the lost call may have added to it since
    }
  }

  @Override
  protected boolean hasEnded() {
    return !process.isAlive();
  }

  @Override
  protected RuntimeException obituary() {
    return process.obituary("");
  }

  @Override
  protected long graceNanos() {
    return pool.options.graceNanos();
  }

  @Override
  protected RuntimeException timedOut(Deadline deadline, Fate fate) {
    String outcome =
        switch (fate) {
          case STOPPED -> "the Python code has stopped";
          case LEFT -> "it has been cancelled, and its worker is killed if it outlasts killGrace";
          case GIVEN_UP -> "its worker was killed, and is being replaced";
        };
    return pool.dispatcher.timedOut(deadline, fate != Fate.LEFT, outcome);
  }

  /** For when its process has ended. */
  void cleanUp() {
    dropAll();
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
