package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.packcall.CallTimeoutException;
import org.packcall.WorkerDiedException;
import org.packcall.internal.Failures;
import org.packcall.internal.carrier.Conversation;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.Transport;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;

/** The transport to a pool: it finds each call a worker, and makes it there. */
final class Dispatcher implements Transport {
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
    Deadline deadline = call.deadline();
    Conversation enclosing = Conversation.with(pinned == null ? pool : pinned);
    long neededStep = pool.setupLog.lastStep();
    int end = call.position;
    // A reply that is cut short has overwritten the call.
    byte[] copy = call.retries == 0 ? null : call.encoded();
    int retries = call.retries;
    int detours = 2 * options.workers() + 2;
    boolean movable = pinned == null && enclosing == null;
    for (boolean again = false; ; again = true) {
      if (Thread.currentThread().isInterrupted()) {
        throw Failures.interrupted();
      }
      Slot<Worker> slot = enclosing == null ? new Slot<>(pinned) : null;
      try {
        if (slot == null) {
          converse(enclosing.nested(), call, deadline);
          return;
        }
        if (pinned != null && call.scope.isPlain && !pinned.isGone()) {
          // The worker's own code has given Java this callback, and may be waiting for it.
          if (!roster.tryAcquire(slot)) {
            pinned.extraLinks.exchange(call, deadline, null);
            return;
          }
        } else if (!roster.acquire(slot, again, deadline)) {
          throw timedOut(deadline, true, "it never started, as no worker was free");
        }
        if (slot.worker.progress.lastStep() >= neededStep) {
          converse(slot.worker.converse(slot), call, deadline);
          return;
        }
        slot.sequel = () -> supervisor.catchUp(slot); // another worker may be free before it is
      } catch (Conversation.NotTaken notTaken) {
        if (!movable || --detours < 0) {
          Worker worker = slot == null ? (Worker) enclosing.peer : slot.worker;
          throw pinned == null ? worker.process.obituary("") : pinned.gone();
        }
      } catch (WorkerDiedException died) {
        if (!movable || slot.worker == null || --retries < 0) {
          throw died;
        }
        call.restore(copy);
      } finally {
        try {
          if (slot != null) {
            release(slot);
          }
        } catch (Error noStackOrMemory) {
          slot.lost = true;
        }
      }
      call.unseal(end);
    }
  }

  /** Has {@code work} done with a slot of the worker. False if it has none free. */
  boolean tryInBackground(Worker worker, Consumer<Slot<Worker>> work) {
    Slot<Worker> slot = new Slot<>(worker);
    slot.sequel = () -> work.accept(slot);
    try {
      if (!roster.tryAcquire(slot)) {
        return false;
      }
      release(slot);
    } catch (Error noStackOrMemory) {
      slot.lost = true;
    }
    return slot.worker != null;
  }

  /** It may be called again. */
  void release(Slot<Worker> slot) {
    if (slot.sequel != null) {
      Threads.background(() -> runSequel(slot));
    } else {
      roster.release(slot);
    }
  }

  private void runSequel(Slot<Worker> slot) {
    if (slot.beginSequel()) {
      try {
        slot.sequel.run();
      } finally {
        slot.sequel = null;
        slot.lost = true; // should the next line fail
        roster.release(slot);
      }
    }
  }

  private void converse(Conversation conversation, Call call, Deadline deadline) {
    Worker worker = (Worker) conversation.peer;
    try {
      if (conversation.isNested()) {
        catchUpInCall(worker, deadline);
      }
      worker.noteUse();
      if (call.counted) {
        calls.increment();
        recycleIfWorn(worker);
      }
      conversation.endBy(deadline);
      conversation.exchange(call);
    } catch (Conversation.NotTaken notTaken) {
      calls.add(call.counted ? -1 : 0);
      throw notTaken;
    } finally {
      conversation.innermost[0] = conversation.outer; // its close(), which takes no stack
    }
    if (call.counted) {
      supervisor.noteAnswer();
      recycleIfLarge(worker);
    }
  }

  /** A call from a callback has only this worker, and its link is the only one that is free. */
  private void catchUpInCall(Worker worker, Deadline deadline) {
    while (pool.setupLog.isAhead(worker.progress) && !worker.progress.isReplaying()) {
      try {
        worker.catchUp(false);
      } catch (Exception | AssertionError failure) { // a callback's checked one arrives as it is
        if (worker.isGone() || Thread.currentThread().isInterrupted()) {
          throw failure;
        }
        supervisor.reject(worker, failure);
      }
      if (deadline.hasPassed()) {
        throw timedOut(deadline, true, "it never started, as its worker had set-up to run");
      }
    }
  }

  private void recycleIfWorn(Worker worker) {
    if (options.recycleAfterCalls() != 0
        && worker.calls.incrementAndGet() == options.recycleAfterCalls()) {
      supervisor.recycle(worker);
    }
  }

  /** If it has just been measured, that is left to the housekeeper. */
  void recycleIfLarge(Worker worker) {
    if (options.recycleAfterBytes() == 0 || worker.isDue) {
      return;
    }
    worker.isUnmeasured = System.nanoTime() - worker.measuredAt < Platform.MEASURE_EVERY_NANOS;
    if (worker.isUnmeasured) {
      return;
    }
    worker.measuredAt = System.nanoTime();
    if (Platform.residentBytes(worker.process.pid()) > options.recycleAfterBytes()) {
      supervisor.recycle(worker);
    }
  }

  CallTimeoutException timedOut(Deadline deadline, boolean stopped, String outcome) {
    timeouts.increment();
    return Failures.timedOut(deadline.timeoutNanos(), stopped, outcome);
  }

  @Override
  public void close(Scope scope) {
    pool.close();
  }
}
