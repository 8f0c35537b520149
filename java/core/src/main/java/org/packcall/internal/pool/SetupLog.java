package org.packcall.internal.pool;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.packcall.PythonException;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.SetupStep.Effect;
import org.packcall.internal.util.Waits;

/** What every worker of a pool must have run, in order, before it takes a call. */
final class SetupLog {
  /**
   * @param held whether the log has a count on {@code work}; other work leaves it when it is freed
   * @param origin of the worker that ran it first
   */
  record Step(
      long number,
      String key,
      Counted work,
      boolean held,
      Progress origin,
      long tookNanos,
      long timeoutNanos) {}

  /** How far one worker has got. */
  static final class Progress {
    private final ReentrantLock replaying = new ReentrantLock();
    private volatile long lastStep;

    /** The number of the last step that it has been given. */
    long lastStep() {
      return lastStep;
    }

    boolean isReplaying() {
      return replaying.isLocked();
    }

    boolean isReplayingOnThisThread() {
      return replaying.isHeldByCurrentThread();
    }
  }

  private final ConcurrentSkipListMap<Long, Step> steps = new ConcurrentSkipListMap<>();
  private final Map<Counted, Step> byWork = new ConcurrentHashMap<>();

  /** Steps that are also tried in the place of one that they succeeded, by their work. */
  private final Map<Counted, Step> earlyTries = new ConcurrentHashMap<>();

  /** The work of the steps that set a key which nothing before them had set. */
  private final Set<Counted> firstOfKey = ConcurrentHashMap.newKeySet();

  /** Steps that only the workers which run now can need, by their work. */
  private final Map<Counted, Step> passing = new ConcurrentHashMap<>();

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

  synchronized Step add(String key, Counted work, boolean held, Progress origin, long tookNanos) {
    // A replay may take longer on a busy machine, but must not hang a worker for ever.
    long timeout =
        startTimeoutNanos == 0 ? 0 : Math.max(startTimeoutNanos, startTimeoutNanos + 4 * tookNanos);
    Step step = new Step(last + 1, key, work, held, origin, tookNanos, timeout);
    steps.put(step.number(), step);
    byWork.put(work, step);
    if (isImport(key)) {
      imports.add(key);
    }
    if (origin.lastStep == last) {
      origin.lastStep = step.number();
    }
    last = step.number();
    return step;
  }

  long lastStep() {
    return last;
  }

  /**
   * Drops what a step that has succeeded makes needless.
   *
   * @param wasUnset whether its key had no value in the worker that ran it first
   */
  void settle(Step step, Effect effect, boolean wasUnset) {
    Step earlier = effect == Effect.LASTS || effect == Effect.PASSES ? null : superseded(step);
    boolean isFirst = wasUnset;
    if (earlier != null) {
      isFirst = firstOfKey.contains(earlier.work()) || passing.containsKey(earlier.work());
      forget(earlier.work());
    }
    if (effect == Effect.PASSES || effect == Effect.UNSETS && isFirst) {
      passing.put(step.work(), step);
    } else if (effect == Effect.SETS && isFirst) {
      firstOfKey.add(step.work());
    }
  }

  /** The step that this one overrides, unless code that may depend on it has run between. */
  private Step superseded(Step step) {
    for (Step earlier : steps.headMap(step.number()).descendingMap().values()) {
      if (earlier.key() == null || isImport(earlier.key())) {
        return null;
      }
      if (earlier.key().equals(step.key())) {
        return earlier;
      }
    }
    return null;
  }

  /** Drops the passing steps that the slowest worker has been given. */
  void dropPassed(long slowest) {
    for (Step step : passing.values()) {
      if (step.number() <= slowest) {
        forget(step.work());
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
      Step early =
          new Step(
              place.number(),
              null,
              later,
              false,
              own.origin(),
              own.tookNanos(),
              own.timeoutNanos());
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
    passing.remove(work);
    firstOfKey.remove(work);
    Step early = earlyTries.remove(work);
    if (early != null) {
      remove(early);
    }
    if (isImport(step.key())) {
      imports.remove(step.key());
    }
    if (step.held()) {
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
  boolean isAhead(Progress worker) {
    return worker.lastStep < last && !worker.isReplayingOnThisThread();
  }

  /**
   * Runs the steps that the worker lacks. A step that throws is not tried there again, and is the
   * worker's {@code lastStep}.
   */
  void catchUp(Progress worker, boolean waitForOthers, Consumer<Step> replay) {
    if (waitForOthers) {
      Waits.lock(worker.replaying);
    } else if (!worker.replaying.tryLock()) {
      return;
    }
    try {
      long end = last;
      for (Step step : steps.subMap(Math.min(worker.lastStep, end), false, end, true).values()) {
        try {
          run(step, worker, replay);
        } catch (PythonException failure) {
          if (earlyTries.get(step.work()) != step) {
            throw failure;
          }
        } finally {
          advance(worker, step.number());
        }
      }
      advance(worker, end);
    } finally {
      worker.replaying.unlock();
    }
  }

  private synchronized void advance(Progress worker, long step) {
    worker.lastStep = Math.max(worker.lastStep, step);
  }

  private static void run(Step step, Progress worker, Consumer<Step> replay) {
    if (step.origin() == worker || !step.work().tryRetain()) {
      return;
    }
    try {
      replay.accept(step);
    } finally {
      step.work().release();
    }
  }
}
