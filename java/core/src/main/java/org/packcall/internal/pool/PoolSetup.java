package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.packcall.TVMValue;
import org.packcall.WorkerDiedException;
import org.packcall.internal.carrier.Conversation;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.SetupStep;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;
import org.packcall.internal.util.Waits;

/** Runs set-up in one worker, and if it succeeds there, records it and spreads it to the others. */
final class PoolSetup {
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final WorkerPool pool;
  private final SetupLog log;

  /** Gives steps one order. A callback goes without: it holds a worker that the owner may need. */
  private final ReentrantLock ordering = new ReentrantLock(true);

  PoolSetup(WorkerPool pool) {
    this.pool = pool;
    log = pool.setupLog;
  }

  TVMValue setUp(Scope scope, SetupStep step) {
    if (isReplaying()) { // it comes of a step that is in the log, and so is this one
      return Call.named(scope, step.builtin(), 0, step.replayArgs()).finishValue();
    }
    if (log.has(step.key())) {
      return Call.named(scope, step.builtin(), step.timeoutNanos(), step.args()).finishValue();
    }
    return inOrder(step.timeoutNanos(), () -> runAndRecord(scope, step));
  }

  private boolean isReplaying() {
    Conversation current = Conversation.with(pool);
    return current != null && ((Worker) current.peer).progress.isReplayingOnThisThread();
  }

  private TVMValue inOrder(long timeoutNanos, Supplier<TVMValue> work) {
    if (Conversation.with(pool) != null) {
      return work.get();
    }
    Deadline deadline = Deadline.after(timeoutNanos);
    if (!Waits.lockWithin(ordering, timeoutNanos == 0 ? Long.MAX_VALUE : deadline.sleepMillis())) {
      throw pool.dispatcher.timedOut(
          deadline, true, "it never started, as other set-up was running");
    }
    try {
      return work.get();
    } finally {
      ordering.unlock();
    }
  }

  private TVMValue runAndRecord(Scope scope, SetupStep step) {
    Recipe recipe = recipeForReplay(scope, step);
    Call call = null;
    TVMValue result;
    SetupLog.Step recorded;
    try {
      call = Call.forUser(scope, step.builtin(), step.timeoutNanos(), step.args());
      long start = System.nanoTime();
      pool.dispatcher.exchange(call);
      result = Recipe.result(call);

      recipe.retain();
      recorded = log.add(step.key(), recipe, true, progressOf(call), System.nanoTime() - start);
    } finally {
      recipe.release();
      if (call != null) {
        call.close();
      }
    }
    spread(recorded, result, scope);
    Boolean ifUnset = step.effect() == SetupStep.Effect.SETS;
    log.settle(recorded, step.effect(), ifUnset.equals(API.plain(result)));
    return result;
  }

  private static SetupLog.Progress progressOf(Call answered) {
    return ((Worker) answered.sender).progress;
  }

  private Recipe recipeForReplay(Scope scope, SetupStep step) {
    Call call = Call.named(scope, step.builtin(), 0, step.replayArgs());
    try {
      if (Pinning.of(pool, null, call.outgoing) != null) {
        throw inOneWorker();
      }
      return new Recipe(call);
    } finally {
      call.close();
    }
  }

  private static IllegalArgumentException inOneWorker() {
    return new IllegalArgumentException(
        "set-up must reach every worker, but this handle is to an object inside one of them; make"
            + " the object with create, or define it with exec or in a module and get it with"
            + " function(module, name)");
  }

  TVMValue shared(Scope scope, boolean eager, String builtin, Object[] args) {
    return eager && !isReplaying()
        ? inOrder(0, () -> share(scope, true, builtin, args))
        : share(scope, false, builtin, args);
  }

  private TVMValue share(Scope scope, boolean eager, String builtin, Object[] args) {
    Call call = Call.named(scope, builtin, 0, args);
    Recipe recipe = null;
    TVMValue result;
    SetupLog.Step recorded;
    try {
      recipe = new Recipe(call);
      boolean pinned = Pinning.of(pool, null, call.outgoing) != null;
      if (pinned && eager) {
        throw inOneWorker();
      }
      long start = System.nanoTime();
      pool.dispatcher.exchange(call);
      Remote first = pinned ? null : Recipe.returnedObject(call);
      if (first == null) {
        return Recipe.result(call);
      }
      recipe.retain();
      SharedHandle handle =
          new SharedHandle(pool, recipe, first, eager ? null : identity(builtin, args, recipe));
      try (TVMValue made = Recipe.result(call)) {
        result = API.withTarget(made, handle, true);
      }
      recorded =
          eager ? log.add(null, handle, false, progressOf(call), System.nanoTime() - start) : null;
    } finally {
      if (recipe != null) {
        recipe.release();
      }
      call.close();
    }
    if (recorded != null) {
      spread(recorded, result, scope);
    }
    return result;
  }

  private Object identity(String builtin, Object[] args, Recipe recipe) {
    return List.of(
        pool,
        builtin,
        Arrays.stream(args).filter(arg -> !(arg instanceof TVMValue)).toList(),
        recipe.held().stream().map(Counted::identity).toList());
  }

  /**
   * Runs the step in the idle workers. One that fails in any of them is taken out of the log, or no
   * worker could ever start again; its {@code result} is then released. A worker that takes far
   * longer than the first is not waited for, and is replaced if the step fails there.
   */
  private void spread(SetupLog.Step step, TVMValue result, Scope scope) {
    List<Worker> workers = pool.roster.current();
    CountDownLatch running = new CountDownLatch(workers.size());
    CompletableFuture<Void> verdict = new CompletableFuture<>();
    for (Worker worker : workers) {
      if (worker.progress == step.origin()
          || !pool.dispatcher.tryInBackground(
              worker, slot -> runIn(slot, step, verdict, running))) {
        running.countDown();
      }
    }
    long patience = PATIENCE_NANOS + 2 * step.tookNanos();
    Threads.await(
        running,
        TimeUnit.NANOSECONDS.toMillis(
            scope.timeoutNanos == 0 ? patience : Math.min(patience, scope.timeoutNanos)));
    if (!verdict.complete(null)) {
      log.forget(step.work());
      result.release();
      Waits.get(verdict);
    }
  }

  private void runIn(
      Slot<Worker> slot,
      SetupLog.Step step,
      CompletableFuture<Void> verdict,
      CountDownLatch running) {
    Worker worker = slot.worker;
    try {
      worker.catchUpThrough(slot.number);
    } catch (WorkerDiedException gone) {
      // Its replacement will run the step.
    } catch (Throwable failure) {
      if (worker.progress.lastStep() == step.number()) {
        verdict.completeExceptionally(failure);
      }
      if (worker.progress.lastStep() != step.number() || !verdict.isCompletedExceptionally()) {
        pool.supervisor.reject(worker, failure);
      }
    } finally {
      slot.sequel = null; // so that the worker is free by the time that the set-up returns
      pool.dispatcher.release(slot);
      running.countDown();
    }
  }
}
