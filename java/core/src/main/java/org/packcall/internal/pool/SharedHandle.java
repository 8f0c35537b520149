package org.packcall.internal.pool;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Remote;
import org.packcall.internal.util.Waits;

/** A handle that works in every worker of a pool, as each makes the object for itself. */
final class SharedHandle extends Counted {
  final WorkerPool pool;
  private final Recipe recipe;
  private final Object identity;
  private final Map<Worker, Remote> made = new ConcurrentHashMap<>();
  private final Map<Worker, ReentrantLock> making = new ConcurrentHashMap<>();

  /**
   * Takes over a count on the recipe and on {@code first}.
   *
   * @param identity equal for handles to the same thing; null if this is the only one
   */
  SharedHandle(WorkerPool pool, Recipe recipe, Remote first, Object identity) {
    this.pool = pool;
    this.recipe = recipe;
    this.identity = identity == null ? this : identity;
    made.put((Worker) first.peer, first);
  }

  /** The caller holds a count on this handle, and is in a conversation with the worker. */
  Remote in(Worker worker) {
    Remote remote = made.get(worker);
    return remote != null ? remote : in(worker, 0);
  }

  Remote in(Worker worker, long timeoutNanos) {
    made.keySet().removeIf(Worker::isGone);
    making.keySet().removeIf(Worker::isGone);
    ReentrantLock lock = making.computeIfAbsent(worker, unused -> new ReentrantLock());
    // Two calls must not each load a model; but the other call may be waiting for this one.
    boolean locked = Waits.lockWithin(lock, 1000);
    try {
      Remote remote = made.get(worker);
      return remote != null ? remote : make(worker, timeoutNanos);
    } finally {
      if (locked) {
        lock.unlock();
      }
    }
  }

  private Remote make(Worker worker, long timeoutNanos) {
    Remote remote = recipe.replay(worker, timeoutNanos);
    if (remote == null) {
      throw new IllegalStateException(
          "what this handle names is not a Python object in worker "
              + worker.process.pid()
              + "; it was removed or replaced, or was made by a call and not by exec or an import");
    }
    Remote earlier = made.putIfAbsent(worker, remote);
    if (earlier == null) {
      return remote;
    }
    remote.release();
    return earlier;
  }

  @Override
  public Object identity() {
    return identity;
  }

  @Override
  public List<Remote> remotes() {
    return List.copyOf(made.values());
  }

  @Override
  public int sameHash() {
    return pool.hashCode();
  }

  @Override
  public void free() {
    pool.setupLog.forget(this);
    made.values().forEach(Remote::release);
    recipe.release();
  }
}
