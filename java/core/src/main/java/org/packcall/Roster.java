package org.packcall;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The workers that take calls, and the queue of calls that wait for one, first come first served.
 */
final class Roster {
  /** The right to make one call. */
  record Slot(Worker worker, Channel channel) {}

  private static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(60);

  private static final class Waiter {
    final Thread thread = Thread.currentThread();
    final Worker pinned;
    final boolean counted;

    /** A slot, or a supplier of the reason why there will be none. */
    volatile Object outcome;

    Waiter(Worker pinned, boolean counted) {
      this.pinned = pinned;
      this.counted = counted;
    }
  }

  final LongAdder rejected = new LongAdder();

  private final PoolOptions options;
  private final List<Worker> active = new ArrayList<>();

  /** Oldest first. They serve only the calls that are pinned to them. */
  private final List<Worker> retired = new ArrayList<>();

  // No waiter can use a slot that is idle, so a newcomer who takes one overtakes nobody.
  private final Deque<Waiter> waiters = new ArrayDeque<>();
  private boolean closed;

  Roster(PoolOptions options) {
    this.options = options;
  }

  /** Null if the deadline passes first. {@code pinned} is null if any worker will do. */
  Slot acquire(Worker pinned, boolean counted, Deadline deadline) {
    Waiter waiter;
    synchronized (this) {
      Slot slot = take(pinned, counted);
      if (slot != null) {
        return slot;
      }
      waiter = enqueue(pinned, counted);
    }
    while (waiter.outcome == null) {
      boolean interrupted = waiter.thread.isInterrupted();
      if ((interrupted || deadline.hasPassed()) && withdraw(waiter)) {
        if (interrupted) {
          throw Errors.interrupted();
        }
        return null;
      }
      LockSupport.parkNanos(this, deadline.remainingNanos());
    }
    if (waiter.outcome instanceof Slot slot) {
      return slot;
    }
    throw (RuntimeException) ((Supplier<?>) waiter.outcome).get();
  }

  private Waiter enqueue(Worker pinned, boolean counted) {
    Waiter waiter = new Waiter(pinned, counted);
    if (closed) {
      throw closedPool();
    } else if (pinned != null && !active.contains(pinned) && !retired.contains(pinned)) {
      waiter.outcome = (Supplier<RuntimeException>) () -> Pinning.gone(pinned);
    } else if (options.maxQueue() != 0 && waiters.size() >= options.maxQueue()) {
      rejected.increment();
      throw new RejectedExecutionException(
          "every worker is busy and "
              + waiters.size()
              + " calls are waiting; try later, or raise workers(n) or maxQueue(n)");
    } else {
      waiters.add(waiter);
    }
    return waiter;
  }

  static IllegalStateException closedPool() {
    return new IllegalStateException("this Python has been closed; start another");
  }

  private synchronized boolean withdraw(Waiter waiter) {
    return waiters.remove(waiter);
  }

  /** A slot of each active worker that has one free. */
  synchronized List<Slot> acquireIdle() {
    return active.stream().map(worker -> take(worker, false)).filter(Objects::nonNull).toList();
  }

  private Slot take(Worker pinned, boolean counted) {
    Worker worker = pinned != null ? pinned : leastBusy();
    if (closed || worker == null || worker.idle.isEmpty() || worker.isGone()) {
      return null;
    }
    Slot slot = new Slot(worker, worker.idle.pop());
    if (counted && ++worker.calls == options.recycleAfterCalls()) {
      retire(worker);
    }
    return slot;
  }

  private Worker leastBusy() {
    Worker best = null;
    for (int i = 0; i < active.size(); i++) {
      Worker worker = active.get(i);
      if (!worker.isGone() && (best == null || worker.idle.size() > best.idle.size())) {
        best = worker;
      }
    }
    return best;
  }

  synchronized void release(Slot slot) {
    Worker worker = slot.worker();
    worker.idle.push(slot.channel());
    if (!waiters.isEmpty()) {
      handOut(worker);
    }
    if (worker.retired) {
      worker.idleSince = System.nanoTime();
    }
  }

  private void handOut(Worker worker) {
    for (Iterator<Waiter> queue = waiters.iterator(); queue.hasNext() && !worker.idle.isEmpty(); ) {
      Waiter waiter = queue.next();
      Slot slot =
          (waiter.pinned == null ? !worker.retired : waiter.pinned == worker)
              ? take(worker, waiter.counted)
              : null;
      if (slot != null) {
        queue.remove();
        settle(waiter, slot);
      }
    }
  }

  private static void settle(Waiter waiter, Object outcome) {
    waiter.outcome = outcome;
    LockSupport.unpark(waiter.thread);
  }

  private void fail(Predicate<Waiter> which, Supplier<RuntimeException> reason) {
    List<Waiter> failed = waiters.stream().filter(which).toList();
    waiters.removeIf(which);
    failed.forEach(waiter -> settle(waiter, reason));
  }

  /** Fails the calls that any worker could have taken, if there is no worker. */
  synchronized void failIfEmpty(Supplier<RuntimeException> reason) {
    if (active.isEmpty()) {
      fail(waiter -> waiter.pinned == null, reason);
    }
  }

  synchronized void add(Worker worker) {
    active.add(worker);
    handOut(worker);
  }

  /** Retires the active workers, and has these take their place in one step. */
  synchronized void replaceAll(List<Worker> workers) {
    List.copyOf(active).forEach(this::retire);
    workers.forEach(this::add);
  }

  synchronized void retire(Worker worker) {
    if (active.remove(worker)) {
      worker.retired = true;
      worker.idleSince = System.nanoTime();
      retired.add(worker);
    }
  }

  synchronized void remove(Worker worker) {
    if (active.remove(worker) || retired.remove(worker)) {
      worker.idle.clear();
      fail(waiter -> waiter.pinned == worker, () -> Pinning.gone(worker));
    }
  }

  /** Removes and returns the retired workers that have no call, and no more reason to stay. */
  synchronized List<Worker> removeFinished() {
    List<Worker> finished = new ArrayList<>();
    int lingering = 0;
    for (int i = retired.size() - 1; i >= 0; i--) {
      Worker worker = retired.get(i);
      if (worker.idle.size() == options.callsPerWorker()
          && (closed
              || worker.pins.get() == 0
              || System.nanoTime() - worker.idleSince > LINGER_NANOS
              || ++lingering > options.workers())) {
        finished.add(worker);
      }
    }
    finished.forEach(this::remove);
    return finished;
  }

  synchronized List<Worker> active() {
    return List.copyOf(active);
  }

  synchronized int queued() {
    return waiters.size();
  }

  synchronized void close() {
    closed = true;
    fail(waiter -> true, Roster::closedPool);
    replaceAll(List.of());
  }
}
