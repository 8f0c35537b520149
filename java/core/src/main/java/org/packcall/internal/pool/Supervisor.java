package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.packcall.Health;
import org.packcall.WorkerDiedException;
import org.packcall.internal.Failures;
import org.packcall.internal.core.Housekeeper;
import org.packcall.internal.core.PoolCounts;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;
import org.packcall.internal.util.Waits;

/** Keeps a pool at its number of workers: starts, replaces and stops them. */
final class Supervisor implements Housekeeper.Chore {
  private static final int UNHEALTHY_FAILURES = 3;
  private static final long FIRST_BACK_OFF_MILLIS = 50;
  private static final long MAX_BACK_OFF_MILLIS = 5000;

  /** A pool that gets no calls is well again once nothing has failed for this long. */
  private static final long FORGIVE_NANOS = TimeUnit.SECONDS.toNanos(30);

  private static final long CLOSE_MILLIS = 2000;

  private final WorkerPool pool;
  private final Roster<Worker> roster;

  /** Every process that has not ended, ready or not. */
  private final Set<Worker> alive = ConcurrentHashMap.newKeySet();

  private final CountDownLatch closed = new CountDownLatch(1);
  private final ReentrantLock reloading = new ReentrantLock();

  private final Set<Worker> ready = new HashSet<>();
  private int starting;

  /** Counts reloads: a worker that began to start before the last one may have the old code. */
  private int generation;

  private int failedStartsInARow;
  private volatile int deathsInARow;
  private long failedAt;
  private String lastFailure;
  private long deaths;
  private long restarts;

  Supervisor(WorkerPool pool) {
    this.pool = pool;
    roster = pool.roster;
  }

  /** Starts a whole set of workers and swaps it in; if one of them fails, nothing changes. */
  void startAll() {
    Waits.lock(reloading);
    List<CompletableFuture<Worker>> starts = new ArrayList<>();
    try {
      for (int i = 0; i < pool.options.workers(); i++) {
        starts.add(CompletableFuture.supplyAsync(this::start, Threads::background));
      }
      swapIn(starts.stream().map(Waits::get).toList());
    } catch (Throwable failure) {
      starts.forEach(start -> start.thenAccept(Worker::stop));
      throw failure;
    } finally {
      reloading.unlock();
    }
    stopFinished();
  }

  private synchronized void swapIn(List<Worker> workers) {
    if (isClosed()) {
      throw Roster.closedPool();
    }
    restarts += generation++ == 0 ? 0 : workers.size();
    failedStartsInARow = 0;
    deathsInARow = 0;
    ready.addAll(workers);
    roster.replaceAll(workers);
    workers.forEach(this::checkStillAlive);
  }

  private void checkStillAlive(Worker worker) {
    if (!worker.process.isAlive()) {
      Threads.background(() -> ended(worker));
    }
  }

  /** A worker that has run all the set-up so far. */
  private Worker start() {
    Worker worker = launch();
    try {
      worker.awaitLinks(
          () -> {
            alive.remove(worker);
            ended(worker);
          });
      if (isClosed()) {
        throw Roster.closedPool();
      }
      worker.catchUpThrough(0);
      return worker;
    } catch (Throwable failure) {
      worker.kill("it could not be set up");
      throw Failures.rethrow(failure);
    }
  }

  private Worker launch() {
    try {
      // The last link is for cancellations and releases, which must not wait for a call.
      Worker worker = new Worker(pool, pool.launcher.launch(pool.options.callsPerWorker() + 1));
      alive.add(worker);
      return worker;
    } catch (IOException failure) {
      throw Failures.packed("cannot start a worker: " + failure.getMessage(), failure);
    }
  }

  /** Starts, in the background, the workers that are missing. */
  synchronized void replenish() {
    for (; !isClosed() && roster.active().size() + starting < pool.options.workers(); starting++) {
      int failures = failuresInARow();
      long delay =
          failures < 2
              ? 0
              : Math.min(MAX_BACK_OFF_MILLIS, FIRST_BACK_OFF_MILLIS << Math.min(failures - 2, 10));
      Threads.background(() -> replace(delay));
    }
  }

  private void replace(long delayMillis) {
    Threads.await(closed, delayMillis);
    int begunIn = generationIfShort();
    Worker worker = null;
    Throwable failure = null;
    try {
      worker = begunIn == 0 ? null : start();
    } catch (Throwable thrown) {
      failure = thrown;
    }
    if (failure != null && !isClosed()) {
      Threads.log(System.Logger.Level.WARNING, "a Python worker failed to start: " + failure, null);
    }
    if (!finishStart(begunIn, worker, failure) && worker != null) {
      worker.stop();
    }
  }

  /** 0 if no worker is missing any more. */
  private synchronized int generationIfShort() {
    return !isClosed() && roster.active().size() < pool.options.workers() ? generation : 0;
  }

  /** Whether the worker was taken on. */
  private synchronized boolean finishStart(int begunIn, Worker worker, Throwable failure) {
    starting--;
    boolean wanted = begunIn != 0 && begunIn == generationIfShort();
    if (wanted && worker != null) {
      failedStartsInARow = 0;
      restarts++;
      ready.add(worker);
      roster.add(worker);
      checkStillAlive(worker);
    } else if (wanted) {
      noteFailure(failure.getMessage());
      if (++failedStartsInARow >= UNHEALTHY_FAILURES) {
        roster.failIfEmpty(() -> noWorker(failure));
      }
    }
    replenish();
    return wanted && worker != null;
  }

  private static WorkerDiedException noWorker(Throwable failure) {
    String message =
        "no worker is running, and a new one fails to start: "
            + String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
    return failure instanceof WorkerDiedException died
        ? Failures.workerDied(message, died.exitCode(), died.stderr(), failure)
        : Failures.workerDied(message, -1, "", failure);
  }

  /** For when a worker's process has ended. Whoever sees that may say so; the first one counts. */
  void ended(Worker worker) {
    String obituary = worker.wasDismissed() ? null : worker.process.obituary("").getMessage();
    synchronized (this) {
      if (!ready.remove(worker)) {
        return;
      }
      roster.remove(worker);
      if (obituary != null) {
        deaths++;
        noteFailure(obituary);
        deathsInARow++;
      }
      replenish();
    }
  }

  /** Replaces a worker that is alive, but that could not run a set-up step. */
  synchronized void reject(Worker worker, Throwable failure) {
    if (!worker.seat().isRetired()) {
      noteFailure(
          "a set-up step failed in worker " + worker.process.pid() + ": " + failure.getMessage());
      roster.retire(worker);
      replenish();
    }
  }

  private void noteFailure(String what) {
    failuresInARow();
    failedAt = System.nanoTime();
    lastFailure = what;
  }

  private int failuresInARow() {
    if (System.nanoTime() - failedAt > FORGIVE_NANOS) {
      deathsInARow = 0;
    }
    return deathsInARow + failedStartsInARow;
  }

  void noteAnswer() {
    if (deathsInARow != 0) {
      deathsInARow = 0;
    }
  }

  void stopFinished() {
    roster.removeFinished().forEach(Worker::stop);
  }

  @Override
  public boolean tick() {
    for (Worker worker : alive) {
      // What Python lets go of after a reply waits for a message, so one more follows a busy time.
      boolean wasUsed = worker.used;
      worker.used = false;
      if (!wasUsed && worker.isConnected() && (worker.owesFlush || worker.hasReleases())) {
        worker.flushSoon();
      }
      worker.owesFlush = wasUsed;
    }
    stopFinished();
    return false;
  }

  synchronized Health health(long calls, long timeouts) {
    List<Long> pids = roster.active().stream().map(worker -> worker.process.pid()).toList();
    return API.health(
        !isClosed() && failuresInARow() < UNHEALTHY_FAILURES,
        pool.options.workers(),
        pids,
        roster.queued(),
        new PoolCounts(calls, timeouts, deaths, restarts, roster.rejected.sum()),
        lastFailure);
  }

  boolean hasProcesses() {
    return alive.stream().anyMatch(worker -> worker.process.isAlive());
  }

  private boolean isClosed() {
    return closed.getCount() == 0;
  }

  /** Gives calls and exit handlers a moment to end, then kills what is left. */
  void close() {
    synchronized (this) {
      closed.countDown();
      roster.close();
    }
    Deadline patience = Deadline.after(TimeUnit.MILLISECONDS.toNanos(CLOSE_MILLIS));
    while (!alive.isEmpty() && !patience.hasPassed()) {
      stopFinished();
      alive.stream().findAny().ifPresent(worker -> worker.awaitCleanUp(10));
    }
    List<Worker> left = List.copyOf(alive);
    left.forEach(worker -> worker.kill("its pool was closed"));
    left.forEach(worker -> worker.awaitCleanUp(CLOSE_MILLIS));
  }
}
