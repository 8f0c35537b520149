package org.packcall;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.packcall.internal.core.PoolCounts;

/**
 * The state of a pool at one moment, from {@link Python#health()}. Taking it never waits for
 * Python. The in-process interpreter is always healthy, and has no workers and no counts.
 */
public final class Health {

  private final boolean healthy;
  private final boolean ready;
  private final int workers;
  private final List<Long> pids;
  private final int queued;
  private final PoolCounts counts;
  private final String lastFailure;

  Health(
      boolean healthy,
      boolean ready,
      int workers,
      List<Long> pids,
      int queued,
      PoolCounts counts,
      String lastFailure) {
    this.healthy = healthy;
    this.ready = ready;
    this.workers = workers;
    this.pids = List.copyOf(pids);
    this.queued = queued;
    this.counts = counts;
    this.lastFailure = lastFailure;
  }

  /**
   * Returns false once the pool is closed, or while workers have died or failed to start three
   * times in a row.
   */
  public boolean isHealthy() {
    return healthy;
  }

  /**
   * Returns whether a call can be answered now. On a pool, the queue has room, and some worker is
   * up that is neither catching up on set-up nor held by calls that will not stop; being busy is no
   * obstacle. In-process, this Python is open, and no cancelled call is stuck with the GIL.
   */
  public boolean isReady() {
    return ready;
  }

  /** Returns the number of workers that the pool was built with. */
  public int workers() {
    return workers;
  }

  /** Returns the number of workers that are up and take calls, busy or not. */
  public int readyWorkers() {
    return pids.size();
  }

  /** Returns the number of calls that are waiting for a worker. */
  public int queued() {
    return queued;
  }

  /** Returns the number of calls to functions that have reached a worker. */
  public long calls() {
    return counts.calls();
  }

  /** Returns the number of calls that ran past their deadline, in a worker or in the queue. */
  public long timeouts() {
    return counts.timeouts();
  }

  /** Returns the number of ready workers that ended without the pool's having stopped them. */
  public long deaths() {
    return counts.deaths();
  }

  /** Returns the number of workers that have taken another's place, for whatever reason. */
  public long restarts() {
    return counts.restarts();
  }

  /** Returns the number of calls that were refused because the queue was full. */
  public long rejected() {
    return counts.rejected();
  }

  /** Returns the process ids of the ready workers. */
  public List<Long> pids() {
    return pids;
  }

  /** Returns why a worker last died or failed to start, if one ever has. */
  public Optional<String> lastFailure() {
    return Optional.ofNullable(lastFailure);
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "Health[%s, workers=%d/%d, queued=%d, calls=%d, timeouts=%d, deaths=%d, restarts=%d,"
            + " rejected=%d]",
        (healthy ? "healthy" : "unhealthy") + (ready ? "" : ", not ready"),
        readyWorkers(),
        workers,
        queued,
        calls(),
        timeouts(),
        deaths(),
        restarts(),
        rejected());
  }
}
