package org.packcall.internal.pool;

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
import org.packcall.internal.Failures;
import org.packcall.internal.util.Deadline;

/**
 * The workers that take calls, and the queue of calls that wait for one, first come first served.
 */
final class Roster<W extends Roster.Member> {
  /** The right to make one call. */
  record Slot<W>(W worker, int number) {}

  /** What the roster needs of a worker. */
  interface Member {
    Seat seat();

    boolean isGone();

    /** Whether handles still need this very worker. */
    boolean hasPinnedObjects();

    /** What a call that needs this worker throws once it has left. It may block. */
    RuntimeException gone();
  }

  /** What the roster keeps about a worker, under its lock. */
  static final class Seat {
    private final Deque<Integer> idle = new ArrayDeque<>();
    private long calls;
    private long idleSince;
    private volatile boolean retired;

    Seat(int slots) {
      for (int number = 0; number < slots; number++) {
        idle.add(number);
      }
    }

    boolean isRetired() {
      return retired;
    }
  }

  private static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(60);

  private final class Waiter {
    final Thread thread = Thread.currentThread();
    final W pinned;
    final boolean counted;

    volatile Slot<W> slot;

    /** Why there will be no slot. */
    volatile Supplier<RuntimeException> refusal;

    Waiter(W pinned, boolean counted) {
      this.pinned = pinned;
      this.counted = counted;
    }
  }

  final LongAdder rejected = new LongAdder();

  private final PoolOptions options;
  private final List<W> active = new ArrayList<>();

  /** Oldest first. They serve only the calls that are pinned to them. */
  private final List<W> retired = new ArrayList<>();

  // No waiter can use a slot that is idle, so a newcomer who takes one overtakes nobody.
  private final Deque<Waiter> waiters = new ArrayDeque<>();
  private boolean closed;

  Roster(PoolOptions options) {
    this.options = options;
  }

  /** Null if the deadline passes first. {@code pinned} is null if any worker will do. */
  Slot<W> acquire(W pinned, boolean counted, Deadline deadline) {
    Waiter waiter;
    synchronized (this) {
      Slot<W> slot = take(pinned, counted);
      if (slot != null) {
        return slot;
      }
      waiter = enqueue(pinned, counted);
    }
    while (waiter.slot == null && waiter.refusal == null) {
      boolean interrupted = waiter.thread.isInterrupted();
      if ((interrupted || deadline.hasPassed()) && withdraw(waiter)) {
        if (interrupted) {
          throw Failures.interrupted();
        }
        return null;
      }
      LockSupport.parkNanos(this, deadline.remainingNanos());
    }
    if (waiter.slot == null) {
      throw waiter.refusal.get();
    }
    return waiter.slot;
  }

  private Waiter enqueue(W pinned, boolean counted) {
    Waiter waiter = new Waiter(pinned, counted);
    if (closed) {
      throw closedPool();
    } else if (pinned != null && !active.contains(pinned) && !retired.contains(pinned)) {
      waiter.refusal = pinned::gone;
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
  synchronized List<Slot<W>> acquireIdle() {
    return active.stream().map(worker -> take(worker, false)).filter(Objects::nonNull).toList();
  }

  private Slot<W> take(W pinned, boolean counted) {
    W worker = pinned != null ? pinned : leastBusy();
    if (closed || worker == null || worker.seat().idle.isEmpty() || worker.isGone()) {
      return null;
    }
    Slot<W> slot = new Slot<>(worker, worker.seat().idle.pop());
    if (counted && ++worker.seat().calls == options.recycleAfterCalls()) {
      retire(worker);
    }
    return slot;
  }

  private W leastBusy() {
    W best = null;
    for (int i = 0; i < active.size(); i++) {
      W worker = active.get(i);
      if (!worker.isGone()
          && (best == null || worker.seat().idle.size() > best.seat().idle.size())) {
        best = worker;
      }
    }
    return best;
  }

  synchronized void release(Slot<W> slot) {
    W worker = slot.worker();
    worker.seat().idle.push(slot.number());
    if (!waiters.isEmpty()) {
      handOut(worker);
    }
    if (worker.seat().retired) {
      worker.seat().idleSince = System.nanoTime();
    }
  }

  private void handOut(W worker) {
    for (Iterator<Waiter> queue = waiters.iterator();
        queue.hasNext() && !worker.seat().idle.isEmpty(); ) {
      Waiter waiter = queue.next();
      Slot<W> slot =
          (waiter.pinned == null ? !worker.seat().retired : waiter.pinned == worker)
              ? take(worker, waiter.counted)
              : null;
      if (slot != null) {
        queue.remove();
        waiter.slot = slot;
        LockSupport.unpark(waiter.thread);
      }
    }
  }

  private void fail(Predicate<Waiter> which, Supplier<RuntimeException> reason) {
    List<Waiter> failed = waiters.stream().filter(which).toList();
    waiters.removeIf(which);
    for (Waiter waiter : failed) {
      waiter.refusal = reason;
      LockSupport.unpark(waiter.thread);
    }
  }

  /** Fails the calls that any worker could have taken, if there is no worker. */
  synchronized void failIfEmpty(Supplier<RuntimeException> reason) {
    if (active.isEmpty()) {
      fail(waiter -> waiter.pinned == null, reason);
    }
  }

  synchronized void add(W worker) {
    active.add(worker);
    handOut(worker);
  }

  /** Retires the active workers, and has these take their place in one step. */
  synchronized void replaceAll(List<W> workers) {
    List.copyOf(active).forEach(this::retire);
    workers.forEach(this::add);
  }

  synchronized void retire(W worker) {
    if (active.remove(worker)) {
      worker.seat().retired = true;
      worker.seat().idleSince = System.nanoTime();
      retired.add(worker);
    }
  }

  synchronized void remove(W worker) {
    if (active.remove(worker) || retired.remove(worker)) {
      worker.seat().idle.clear();
      fail(waiter -> waiter.pinned == worker, worker::gone);
    }
  }

  /** Removes and returns the retired workers that have no call, and no more reason to stay. */
  synchronized List<W> removeFinished() {
    List<W> finished = new ArrayList<>();
    int lingering = 0;
    for (int i = retired.size() - 1; i >= 0; i--) {
      W worker = retired.get(i);
      if (worker.seat().idle.size() == options.callsPerWorker()
          && (closed
              || !worker.hasPinnedObjects()
              || System.nanoTime() - worker.seat().idleSince > LINGER_NANOS
              || ++lingering > options.workers())) {
        finished.add(worker);
      }
    }
    finished.forEach(this::remove);
    return finished;
  }

  synchronized List<W> active() {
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
