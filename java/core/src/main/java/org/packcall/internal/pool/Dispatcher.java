package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import org.packcall.CallTimeoutException;
import org.packcall.WorkerDiedException;
import org.packcall.internal.Failures;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.Transport;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Platform;

/** The transport to a pool: it finds each call a worker, and makes it there. */
final class Dispatcher implements Transport {
  private static final long MEASURE_EVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  final LongAdder calls = new LongAdder();
  final LongAdder timeouts = new LongAdder();

  private final WorkerPool pool;
  private final PoolOptions options;
  private final Roster<Worker> roster;
  private final Supervisor supervisor;

  Dispatcher(WorkerPool pool) {
    this.pool = pool;
    options = pool.options;
    roster = pool.roster;
    supervisor = pool.supervisor;
  }

  @Override
  public void exchange(Call call) {
    Worker pinned =
        Pinning.of(
            pool, call.function == null ? null : API.claim(call.function).target, call.outgoing);
    Deadline deadline = Deadline.after(call.timeoutNanos);
    Conversation enclosing = Conversation.find(pool, pinned);
    int end = call.position;
    // A reply that is cut short has overwritten the call.
    byte[] copy = call.retries == 0 ? null : call.encoded();
    int retries = call.retries;
    int detours = 2 * options.workers() + 2;
    boolean movable = pinned == null && enclosing == null;
    while (true) {
      if (Thread.currentThread().isInterrupted()) {
        throw Failures.interrupted();
      }
      Roster.Slot<Worker> slot = enclosing == null ? acquire(pinned, call.counted, deadline) : null;
      Worker worker = slot == null ? enclosing.worker : slot.worker();
      try (Conversation conversation =
          slot == null ? enclosing.nested() : worker.converse(slot.number())) {
        if (pool.setupLog.isAhead(worker.progress)) {
          long start = System.nanoTime();
          catchUpForCall(worker, slot != null, movable);
          deadline = deadline.postponed(System.nanoTime() - start);
        }
        conversation.endBy(deadline);
        converse(conversation, call);
        return;
      } catch (Conversation.NotTaken notTaken) {
        if (!movable || (worker.isGone() && --detours < 0)) {
          throw pinned == null ? worker.process.obituary("") : pinned.gone();
        }
      } catch (WorkerDiedException died) {
        if (!movable || --retries < 0) {
          throw died;
        }
        call.restore(copy);
      } finally {
        if (slot != null) {
          release(slot);
        }
      }
      call.unseal(end);
    }
  }

  private Roster.Slot<Worker> acquire(Worker pinned, boolean counted, Deadline deadline) {
    Roster.Slot<Worker> slot = roster.acquire(pinned, counted, deadline);
    if (slot == null) {
      throw timedOut(deadline, "it never started, as no worker was free");
    }
    if (slot.worker().seat().isRetired()) {
      supervisor.replenish();
    }
    return slot;
  }

  void release(Roster.Slot<Worker> slot) {
    roster.release(slot);
    if (slot.worker().seat().isRetired()) {
      supervisor.stopFinished();
    }
  }

  /** A worker that cannot run a step takes no more calls, but those that no other can. */
  private void catchUpForCall(Worker worker, boolean waitForOthers, boolean movable) {
    while (true) {
      long before = worker.progress.lastStep();
      try {
        worker.catchUp(waitForOthers);
        return;
      } catch (Exception
          | AssertionError failure) { // a callback's checked exception arrives as it is
        if (worker.progress.lastStep() != before && !worker.isGone()) {
          supervisor.reject(worker, failure);
        }
        if (Thread.currentThread().isInterrupted()) {
          throw Failures.interrupted();
        }
        if (movable || worker.isGone()) {
          throw new Conversation.NotTaken();
        }
      }
    }
  }

  private void converse(Conversation conversation, Call call) {
    Worker worker = conversation.worker;
    if (!worker.used) {
      worker.used = true;
    }
    if (call.counted) {
      calls.increment();
    }
    try {
      conversation.exchange(call);
    } catch (Conversation.NotTaken notTaken) {
      calls.add(call.counted ? -1 : 0);
      throw notTaken;
    }
    if (call.counted) {
      supervisor.noteAnswer();
      recycleIfLarge(worker);
    }
  }

  private void recycleIfLarge(Worker worker) {
    if (options.recycleAfterBytes() == 0
        || System.nanoTime() - worker.measuredAt < MEASURE_EVERY_NANOS) {
      return;
    }
    worker.measuredAt = System.nanoTime();
    if (Platform.residentBytes(worker.process.pid()) > options.recycleAfterBytes()) {
      roster.retire(worker);
      supervisor.replenish();
    }
  }

  CallTimeoutException timedOut(Deadline deadline, String outcome) {
    timeouts.increment();
    return Failures.timedOut(deadline.timeoutNanos(), true, outcome);
  }

  @Override
  public void close(Scope scope) {
    pool.close();
  }
}
