package org.packcall;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;

/** What every worker of a pool must have run, in order, before it takes a call. */
final class SetupLog {
  /**
   * @param work a {@link Recipe}, on which the log holds a count, or a {@link SharedHandle}, which
   *     leaves the log when it is freed
   * @param origin the worker that ran it first
   */
  record Step(
      long number, String key, Counted work, WeakReference<Worker> origin, long timeoutNanos) {}

  private final ConcurrentSkipListMap<Long, Step> steps = new ConcurrentSkipListMap<>();
  private final Map<Counted, Step> byWork = new ConcurrentHashMap<>();

  /** Steps that are also tried in the place of one that they succeeded, by their work. */
  private final Map<Counted, Step> earlyTries = new ConcurrentHashMap<>();

  private final Set<String> imports = ConcurrentHashMap.newKeySet();
  private final long startTimeoutNanos;
  private volatile long last;

  SetupLog(long startTimeoutNanos) {
    this.startTimeoutNanos = startTimeoutNanos;
  }

  private static boolean isImport(String key) {
    return key != null && key.startsWith("import ");
  }

  /** Whether the step is an import that is in the log already. */
  boolean has(String key) {
    return isImport(key) && imports.contains(key);
  }

  synchronized Step add(String key, Counted work, Worker origin, long tookNanos) {
    // A replay may take longer on a busy machine, but must not hang a worker for ever.
    long timeout =
        startTimeoutNanos == 0 ? 0 : Math.max(startTimeoutNanos, startTimeoutNanos + 4 * tookNanos);
    Step step = new Step(last + 1, key, work, new WeakReference<>(origin), timeout);
    steps.put(step.number(), step);
    byWork.put(work, step);
    if (isImport(key)) {
      imports.add(key);
    }
    last = step.number();
    return step;
  }

  /** Drops the step that this one overrides, unless code that may depend on it has run between. */
  void dropSuperseded(Step step) {
    if (step.key() == null) {
      return;
    }
    for (Step earlier : steps.headMap(step.number()).descendingMap().values()) {
      if (earlier.key() == null || isImport(earlier.key())) {
        return;
      }
      if (earlier.key().equals(step.key())) {
        forget(earlier.work());
        return;
      }
    }
  }

  /**
   * Code that ran between the two steps may need what they make, and the later step may need that
   * code. So a new worker tries the later step in the earlier one's place, and again in its own.
   */
  synchronized void succeed(Counted earlier, Counted later) {
    Step place = earlyTries.getOrDefault(earlier, byWork.get(earlier));
    Step own = byWork.get(later);
    if (place != null && own != null) {
      Step early = new Step(place.number(), null, later, own.origin(), own.timeoutNanos());
      earlyTries.put(later, early);
      steps.put(early.number(), early);
    }
  }

  void forget(Counted work) {
    Step step = byWork.remove(work);
    if (step == null) {
      return;
    }
    remove(step);
    Step early = earlyTries.remove(work);
    if (early != null) {
      remove(early);
    }
    if (isImport(step.key())) {
      imports.remove(step.key());
    }
    if (work instanceof Recipe) {
      work.release();
    }
  }

  /** Unless another has taken its place. A record's equals would have the JDK pin our loader. */
  private synchronized void remove(Step step) {
    if (steps.get(step.number()) == step) {
      steps.remove(step.number());
    }
  }

  void clear() {
    byWork.keySet().forEach(this::forget);
  }

  /** A step that is being replayed may itself be waiting for a nested call. */
  boolean isAhead(Worker worker) {
    return worker.lastStep < last && !worker.replaying.isHeldByCurrentThread();
  }

  /**
   * Runs the steps that the worker lacks, in this thread's conversation with it. A step that throws
   * is not tried there again, and is the worker's {@code lastStep}.
   */
  void catchUp(Worker worker, boolean waitForOthers) {
    if (waitForOthers) {
      Waits.lock(worker.replaying);
    } else if (!worker.replaying.tryLock()) {
      return;
    }
    try {
      long end = last;
      for (Step step : steps.subMap(worker.lastStep, false, end, true).values()) {
        try {
          run(step, worker);
        } catch (PythonException failure) {
          if (earlyTries.get(step.work()) != step) {
            throw failure;
          }
        } finally {
          worker.lastStep = step.number();
        }
      }
      worker.lastStep = end;
    } finally {
      worker.replaying.unlock();
    }
  }

  private static void run(Step step, Worker worker) {
    if (step.origin().get() == worker || !step.work().tryRetain()) {
      return;
    }
    try {
      if (step.work() instanceof SharedHandle handle) {
        handle.in(worker, step.timeoutNanos());
        return;
      }
      Remote unwanted = ((Recipe) step.work()).replay(worker, step.timeoutNanos());
      if (unwanted != null) {
        unwanted.release();
      }
    } finally {
      step.work().release();
    }
  }
}
