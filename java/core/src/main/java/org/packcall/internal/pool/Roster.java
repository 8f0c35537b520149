package org.packcall.internal.pool;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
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
 * An Error may strike a caller anywhere in here, so a slot changes hands by one store, and {@link
 * #repair} completes the rest.
 */
final class Roster<W extends Roster.Member> {
  /** What the roster needs of a worker. */
  interface Member {
    Seat seat();

    boolean isGone();

    /** Whether handles still need this very worker. */
    boolean hasPinnedObjects();

    /** How many streams are open in it. */
    int streams();

    /** What a call that needs this worker throws once it has left. It may block. */
    RuntimeException gone();
  }

  /** What the roster keeps about a worker, under its lock. */
  static final class Seat {
    private final Slot<?>[] holders;
    private int busy;
    private long idleSince;
    private boolean removed;
    private volatile boolean retired;

    Seat(int slots) {
      holders = new Slot<?>[slots];
    }

    boolean isRetired() {
      return retired;
    }

    private boolean hasRoom() {
      return busy < holders.length && !removed;
    }
  }

  private static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(60);

  final LongAdder rejected = new LongAdder();

  private final PoolOptions options;

  /** Oldest first, as are the next two. */
  private final List<W> active = new ArrayList<>();

  /** They run only set-up. */
  private final List<W> spares = new ArrayList<>();

  /** They serve only the calls that are pinned to them. */
  private final List<W> retired = new ArrayList<>();

  // No waiter can use a slot that is idle, so a newcomer who takes one overtakes nobody.
  private final Deque<Slot<W>> waiters = new ArrayDeque<>();
  private boolean closed;

  Roster(PoolOptions options) {
    this.options = options;
  }

  /**
   * False if the deadline passes first. Whatever comes of it, the slot must be released.
   *
   * @param again whether the call has had its turn already, and so goes to the front
   */
  boolean acquire(Slot<W> slot, boolean again, Deadline deadline) {
    synchronized (this) {
      if (take(slot.pinned != null ? slot.pinned : leastBusy(), slot)) {
        return true;
      }
      enqueue(slot, again);
    }
    while (slot.worker == null) {
      if (slot.refusal != null) {
        throw slot.refusal.get();
      } else if (slot.thread.isInterrupted()) {
        throw Failures.interrupted();
      } else if (deadline.hasPassed()) {
        return false;
      }
      LockSupport.parkNanos(this, deadline.remainingNanos());
    }
    return true;
  }

  private void enqueue(Slot<W> slot, boolean again) {
    W pinned = slot.pinned;
    if (closed) {
      throw closedPool();
    } else if (pinned != null && !members().contains(pinned)) {
      slot.refusal = pinned::gone;
    } else if (again) {
      waiters.addFirst(slot);
    } else if (isFull()) {
      rejected.increment();
      throw new RejectedExecutionException(
          "every worker is busy and "
              + waiters.size()
              + " calls are waiting; try later, or raise workers(n) or maxQueue(n)");
    } else {
      waiters.add(slot);
    }
  }

  private boolean isFull() {
    return options.maxQueue() != 0 && waiters.size() >= options.maxQueue();
  }

  static IllegalStateException closedPool() {
    return new IllegalStateException("this Python has been closed; start another");
  }

  /** For a request that is pinned. False if that worker has no slot free. */
  synchronized boolean tryAcquire(Slot<W> slot) {
    return take(slot.pinned, slot);
  }

  private boolean take(W worker, Slot<W> slot) {
    if (closed || worker == null || !worker.seat().hasRoom() || worker.isGone()) {
      return false;
    }
    Seat seat = worker.seat();
    int number = 0;
    while (seat.holders[number] != null) {
      number++;
    }
    seat.holders[number] = slot;
    seat.busy++;
    slot.number = number;
    slot.worker = worker;
    return true;
  }

  /** An open stream counts as a call, so that streams spread out and other calls avoid them. */
  private W leastBusy() {
    W best = null;
    int least = Integer.MAX_VALUE;
    for (int i = 0; i < active.size(); i++) {
      W worker = active.get(i);
      int load = worker.seat().busy + worker.streams();
      if (load < least && worker.seat().hasRoom() && !worker.isGone()) {
        best = worker;
        least = load;
      }
    }
    return best;
  }

  /** Frees the slot, or withdraws the request. It may be called again. */
  synchronized void release(Slot<W> slot) {
    W worker = slot.worker;
    if (worker == null) {
      waiters.remove(slot);
      return;
    }
    Seat seat = worker.seat();
    if (seat.holders[slot.number] == slot) {
      seat.holders[slot.number] = null;
      seat.busy--;
    }
    if (!waiters.isEmpty()) {
      handOut(worker);
    }
    if (seat.retired) {
      seat.idleSince = System.nanoTime();
    }
  }

  private void handOut(W worker) {
    boolean isActive = active.contains(worker);
    for (Iterator<Slot<W>> queue = waiters.iterator();
        queue.hasNext() && worker.seat().hasRoom(); ) {
      Slot<W> waiter = queue.next();
      if (waiter.worker != null
          || (waiter.pinned == null ? isActive : waiter.pinned == worker) && take(worker, waiter)) {
        LockSupport.unpark(waiter.thread);
        queue.remove();
      }
    }
  }

  /** Wakes whom an Error has left asleep, and returns the slots that it has left unreleased. */
  @SuppressWarnings("unchecked")
  synchronized List<Slot<W>> repair() {
    List<Slot<W>> lost = new ArrayList<>();
    for (Iterator<Slot<W>> queue = waiters.iterator(); queue.hasNext(); ) {
      Slot<W> waiter = queue.next();
      if (waiter.lost || waiter.worker != null || waiter.refusal != null) {
        LockSupport.unpark(waiter.thread);
        queue.remove();
      }
    }
    for (W worker : members()) {
      handOut(worker);
      for (Slot<?> slot : worker.seat().holders) {
        if (slot != null && slot.lost) {
          lost.add((Slot<W>) slot);
        }
      }
    }
    return lost;
  }

  private void fail(Predicate<Slot<W>> which, Supplier<RuntimeException> reason) {
    for (Iterator<Slot<W>> queue = waiters.iterator(); queue.hasNext(); ) {
      Slot<W> waiter = queue.next();
      if (which.test(waiter)) {
        waiter.refusal = reason;
        LockSupport.unpark(waiter.thread);
        queue.remove();
      }
    }
  }

  /** Fails the calls that any worker could have taken, if there is no worker. */
  synchronized void failIfEmpty(Supplier<RuntimeException> reason) {
    if (active.isEmpty()) {
      fail(waiter -> waiter.pinned == null, reason);
    }
  }

  synchronized void addSpare(W worker) {
    spares.add(worker);
  }

  /**
   * Has a spare take calls, in one step with the retirement of its predecessor, if there is one.
   */
  synchronized void promote(W spare, W predecessor) {
    active.add(spare);
    spares.remove(spare);
    if (predecessor != null) {
      retire(predecessor);
    }
    handOut(spare);
  }

  /** Retires the active workers and the spares, and has these take their places in one step. */
  synchronized void replaceAll(List<W> workers, List<W> newSpares) {
    current().forEach(this::retire);
    spares.addAll(newSpares);
    workers.forEach(worker -> promote(worker, null));
  }

  synchronized void retire(W worker) {
    if (!worker.seat().retired && !worker.seat().removed) {
      worker.seat().idleSince = System.nanoTime();
      retired.add(worker);
      worker.seat().retired = true;
    }
    active.remove(worker);
    spares.remove(worker);
  }

  synchronized void remove(W worker) {
    worker.seat().removed = true;
    active.remove(worker);
    spares.remove(worker);
    retired.remove(worker);
    fail(waiter -> waiter.pinned == worker, worker::gone);
  }

  /** The retired workers that have no call and no more reason to stay. They take no more calls. */
  synchronized List<W> finished() {
    List<W> finished = new ArrayList<>();
    int lingering = 0;
    for (int i = retired.size() - 1; i >= 0; i--) {
      W worker = retired.get(i);
      Seat seat = worker.seat();
      if (seat.busy > 0) {
        continue;
      }
      boolean isIdle = System.nanoTime() - seat.idleSince > LINGER_NANOS;
      seat.removed |=
          closed
              || (worker.streams() > 0
                  ? isIdle && ++lingering > options.workers()
                  : !worker.hasPinnedObjects() || isIdle || ++lingering > options.workers());
      if (seat.removed) {
        finished.add(worker);
      }
    }
    return finished;
  }

  /** Whether a call would be taken on, by a worker that is {@code able} and answers calls. */
  synchronized boolean isReady(Predicate<W> able) {
    return !isFull()
        && active.stream()
            .anyMatch(
                worker ->
                    !worker.isGone()
                        && able.test(worker)
                        && Arrays.stream(worker.seat().holders)
                            .anyMatch(slot -> slot == null || slot.sequel == null));
  }

  synchronized List<W> active() {
    return List.copyOf(active);
  }

  synchronized List<W> spares() {
    return List.copyOf(spares);
  }

  /** Those that must follow the set-up. */
  synchronized List<W> current() {
    List<W> current = new ArrayList<>(active);
    current.addAll(spares);
    return current;
  }

  private List<W> members() {
    List<W> members = current();
    members.addAll(retired);
    return members;
  }

  synchronized int queued() {
    return waiters.size();
  }

  synchronized void close() {
    closed = true;
    fail(waiter -> true, Roster::closedPool);
    replaceAll(List.of(), List.of());
  }
}
