package org.packcall.internal.core;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Lanes;
import org.packcall.internal.util.Threads;

/** A call on another thread. Cancelling it interrupts that thread, which stops the Python code. */
public final class Task<T> extends CompletableFuture<T> implements Runnable {
  private final Supplier<T> work;
  private final Runnable neverStarted;
  private final ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();
  private Thread runner;
  private boolean claimed;

  /** Exactly one of {@code work} and {@code neverStarted} will run. */
  public Task(Supplier<T> work, Runnable neverStarted) {
    this.work = work;
    this.neverStarted = neverStarted;
  }

  /** If it has to wait for a lane, it fails at the deadline. */
  void startIn(Lanes lanes, Deadline deadline) {
    if (lanes.start(this) || deadline.timeoutNanos() == 0) {
      return;
    }
    CompletableFuture<Void> timer = new CompletableFuture<>();
    whenComplete((result, failure) -> timer.complete(null));
    timer
        .orTimeout(deadline.remainingNanos(), TimeUnit.NANOSECONDS)
        .whenComplete(
            (inTime, late) -> {
              if (late != null) {
                Threads.background(() -> expire(deadline));
              }
            });
  }

  private void expire(Deadline deadline) {
    if (claim(null)) {
      neverStarted.run();
      super.completeExceptionally(
          Failures.timedOut(
              deadline.timeoutNanos(), true, "it never started, as other futures were running"));
    }
  }

  private synchronized boolean claim(Thread thread) {
    if (claimed) {
      return false;
    }
    runner = thread;
    return claimed = true;
  }

  @Override
  public void run() {
    if (!claim(Thread.currentThread())) {
      return;
    }
    T result = null;
    Throwable failure = null;
    Thread.currentThread().setContextClassLoader(contextLoader);
    try {
      result = work.get();
    } catch (Throwable thrown) {
      failure = thrown;
    }
    synchronized (this) {
      runner = null;
    }
    Thread.interrupted(); // a cancellation that came too late must not hit the next task
    while (!settle(result, failure)) {
      LockSupport.parkNanos(50_000_000);
    }
    Thread.currentThread().setContextClassLoader(Task.class.getClassLoader());
  }

  /** False if the heap is too full for that just now. */
  private boolean settle(T result, Throwable failure) {
    try {
      if (failure != null) {
        super.completeExceptionally(failure);
      } else if (!complete(result) && result instanceof TVMValue unwanted) {
        unwanted.release();
      }
      return true;
    } catch (OutOfMemoryError full) {
      return isDone();
    }
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    return super.cancel(mayInterruptIfRunning) && stop();
  }

  /** This is how {@code orTimeout} ends a future. */
  @Override
  public boolean completeExceptionally(Throwable failure) {
    return super.completeExceptionally(failure) && stop();
  }

  private boolean stop() {
    if (claim(null)) {
      neverStarted.run();
    }
    synchronized (this) {
      if (runner != null) {
        runner.interrupt();
      }
    }
    return true;
  }
}
