package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.packcall.Health;
import org.packcall.WorkerDiedException;
import org.packcall.internal.Failures;
import org.packcall.internal.carrier.Launcher;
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

  /** A worker, or for a reload a whole set, that is on its way. */
  private static final class Start {
    final Map<String, String> variables;
    volatile boolean over;

    Start(Map<String, String> variables) {
      this.variables = variables;
    }
  }

  private final WorkerPool pool;
  private final PoolOptions options;
  private final Roster<Worker> roster;

  /** Every process that has not ended, ready or not, and what it was started for. */
  private final Map<Worker, Start> origins = new ConcurrentHashMap<>();

  private final Set<Worker> alive = origins.keySet();

  private final CountDownLatch closed = new CountDownLatch(1);
  private final ReentrantLock reloading = new ReentrantLock();

  private final Set<Worker> ready = new HashSet<>();
  private final List<Start> starting = new ArrayList<>();

  /** The last step of set-up at the housekeeper's last look. A newer one is still being spread. */
  private long settledStep;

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
    options = pool.options;
    roster = pool.roster;
  }

  /** Starts a whole set of workers and swaps it in; if one of them fails, nothing changes. */
  void startAll() {
    List<CompletableFuture<Worker>> starts = new ArrayList<>();
    Start all = new Start(null);
    Waits.lock(reloading);
    try {
      for (int i = 0; i < options.workers() + options.spares(); i++) {
        Map<String, String> variables = options.variables(i);
        starts.add(CompletableFuture.supplyAsync(() -> start(variables, all), Threads::background));
      }
      swapIn(starts.stream().map(Waits::get).toList());
    } catch (Throwable failure) {
      starts.forEach(start -> start.thenAccept(Worker::stop));
      throw failure;
    } finally {
      all.over = true;
      reloading.unlock();
    }
    stopFinished();
  }

  private synchronized void swapIn(List<Worker> workers) {
    if (isClosed()) {
      throw Roster.closedPool();
    }
    restarts += generation++ == 0 ? 0 : options.workers();
    failedStartsInARow = 0;
    deathsInARow = 0;
    ready.addAll(workers);
    for (int place = 0; place < options.workers(); place++) {
      workers.get(place).place = place;
    }
    roster.replaceAll(
        workers.subList(0, options.workers()), workers.subList(options.workers(), workers.size()));
    workers.forEach(this::checkStillAlive);
  }

  private void checkStillAlive(Worker worker) {
    if (!worker.process.isAlive()) {
      Threads.background(() -> ended(worker));
    }
  }

  /** A worker that has run all the set-up so far. */
  private Worker start(Map<String, String> variables, Start origin) {
    Worker worker = launch(variables, origin);
    try {
      worker.awaitLinks();
      if (isClosed()) {
        throw Roster.closedPool();
      }
      worker.catchUpThrough(0);
      worker.catchUpThrough(0); // what came meanwhile; a slow start may have missed a slow step
      return worker;
    } catch (Throwable failure) {
      worker.kill("it could not be set up");
      throw Failures.rethrow(failure);
    }
  }

  private Worker launch(Map<String, String> variables, Start origin) {
    Launcher.Child child;
    try {
      // The last link is for cancellations and releases, which must not wait for a call.
      child = pool.launcher.launch(options.callsPerWorker() + 1, variables);
    } catch (IOException failure) {
      throw Failures.packed("cannot start a worker: " + failure.getMessage(), failure);
    }
    for (Worker worker = null; ; LockSupport.parkNanos(FIRST_BACK_OFF_MILLIS * 1_000_000)) {
      try {
        worker = worker != null ? worker : new Worker(pool, child, variables);
        origins.put(worker, origin);
        watch(worker);
        return worker;
      } catch (OutOfMemoryError passing) {
        // The process is running, and must not be lost sight of.
      }
    }
  }

  private void watch(Worker worker) {
    worker.process.watch(
        () -> {
          worker.cleanUp();
          alive.remove(worker);
          ended(worker);
        });
  }

  /** It serves on until a successor is ready. */
  void recycle(Worker worker) {
    worker.isDue = true;
    replenish();
  }

  /**
   * Has spares take the places that need them, and starts in the background the spares that are
   * then missing. It works from the present state alone, so the next one makes up for one that
   * failed.
   */
  synchronized void replenish() {
    if (isClosed() || generation == 0) {
      return;
    }
    List<Map<String, String>> wanted = fillPlaces();
    for (int number = 0; number < options.spares(); number++) {
      wanted.add(options.variables(number));
    }
    for (Worker spare : roster.spares()) {
      if (spare.isGone() || !wanted.remove(spare.variables)) {
        roster.retire(spare);
      }
    }
    starting.removeIf(start -> start.over);
    starting.forEach(start -> wanted.remove(start.variables));
    wanted.forEach(this::startSpare);
  }

  /** Returns the variables of each place that has to wait for a new worker. */
  private List<Map<String, String>> fillPlaces() {
    List<Map<String, String>> waiting = new ArrayList<>();
    Worker[] holders = new Worker[options.workers()];
    roster.active().forEach(worker -> holders[worker.place] = worker);
    for (int place = 0; place < holders.length; place++) {
      if ((holders[place] == null || holders[place].isGone()) && !fill(place, holders[place])) {
        waiting.add(options.variables(place));
      }
    }
    for (Worker worker : roster.active()) {
      if (worker.isDue && !worker.isGone() && !fill(worker.place, worker)) {
        waiting.add(worker.variables);
        break; // one at a time, or a pool that is short of memory would double
      }
    }
    return waiting;
  }

  private boolean fill(int place, Worker holder) {
    boolean canWait = holder != null && !holder.isGone();
    for (Worker spare : roster.spares()) {
      if (spare.variables.equals(options.variables(place))
          && !spare.isGone()
          && !(canWait && spare.progress.lastStep() < settledStep)) {
        spare.place = place;
        roster.promote(spare, holder);
        restarts++;
        return true;
      }
    }
    return false;
  }

  private void startSpare(Map<String, String> variables) {
    int failures = failuresInARow();
    long delay =
        failures < 2
            ? 0
            : Math.min(MAX_BACK_OFF_MILLIS, FIRST_BACK_OFF_MILLIS << Math.min(failures - 2, 10));
    Start start = new Start(variables);
    int begunIn = generation;
    Threads.background(
        () -> {
          try {
            Threads.await(closed, delay);
            runStart(start, begunIn);
          } finally {
            start.over = true;
          }
        });
    starting.add(start);
  }

  private void runStart(Start start, int begunIn) {
    if (!isCurrent(begunIn)) {
      return;
    }
    Worker worker;
    try {
      worker = start(start.variables, start);
    } catch (Throwable failure) {
      noteFailedStart(begunIn, failure);
      return;
    }
    Threads.persist(() -> takeOn(worker, start, begunIn));
  }

  private synchronized boolean isCurrent(int begunIn) {
    return !isClosed() && begunIn == generation;
  }

  private synchronized void takeOn(Worker worker, Start start, int begunIn) {
    if (!isCurrent(begunIn)) {
      worker.stop();
    } else if (!start.over) {
      ready.add(worker);
      roster.addSpare(worker);
      start.over = true;
      failedStartsInARow = 0;
      checkStillAlive(worker);
      replenish();
    }
  }

  private void noteFailedStart(int begunIn, Throwable failure) {
    synchronized (this) {
      if (!isCurrent(begunIn)) {
        return;
      }
      noteFailure(failure.getMessage());
      if (++failedStartsInARow >= UNHEALTHY_FAILURES) {
        roster.failIfEmpty(() -> noWorker(failure));
      }
    }
    Threads.log(System.Logger.Level.WARNING, "a Python worker failed to start: " + failure, null);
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

  /** For the holder of the slot, in the background. */
  void catchUp(Slot<Worker> slot) {
    try {
      slot.worker.catchUpThrough(slot.number);
    } catch (Throwable failure) {
      reject(slot.worker, failure);
    }
  }

  /** Replaces a worker that is alive, but that could not run a set-up step. */
  synchronized void reject(Worker worker, Throwable failure) {
    if (!worker.seat().isRetired() && !worker.isGone()) {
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
    roster.finished().forEach(Worker::stop);
  }

  @Override
  public boolean tick() {
    roster.repair().forEach(pool.dispatcher::release);
    pool.launcher.repair();
    long slowest = Long.MAX_VALUE;
    for (Worker worker : alive) {
      worker.look();
      if (worker.isUnmeasured) {
        pool.dispatcher.recycleIfLarge(worker);
      }
      slowest = Math.min(slowest, worker.progress.lastStep());
    }
    pool.setupLog.dropPassed(slowest);
    killUnclaimed();
    catchUpIdle();
    replenish();
    stopFinished();
    return false;
  }

  /** Those whose start has been given up, by a thread that had no memory left to end them. */
  private synchronized void killUnclaimed() {
    origins.forEach(
        (worker, origin) -> {
          if (origin.over && !ready.contains(worker) && !worker.wasDismissed()) {
            Threads.background(() -> worker.kill("its start was given up"));
          }
        });
  }

  /** Those that were busy while a step was spread. */
  private synchronized void catchUpIdle() {
    for (Worker worker : roster.current()) {
      if (worker.progress.lastStep() < settledStep && !worker.progress.isReplaying()) {
        pool.dispatcher.tryInBackground(worker, this::catchUp);
      }
    }
    settledStep = pool.setupLog.lastStep();
  }

  synchronized Health health(long calls, long timeouts) {
    List<Long> pids = roster.active().stream().map(worker -> worker.process.pid()).toList();
    return API.health(
        !isClosed() && failuresInARow() < UNHEALTHY_FAILURES,
        roster.isReady(worker -> worker.progress.lastStep() >= settledStep),
        options.workers(),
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
