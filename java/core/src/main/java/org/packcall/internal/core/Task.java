package org.packcall.internal.core;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.util.Threads;

/** A call on another thread. Cancelling it interrupts that thread, which stops the Python code. */
public final class Task<T> extends CompletableFuture<T> implements Runnable {
  /** How long a caller waits past its deadline to learn whether the work has stopped. */
  private static final long GRACE_MILLIS = 200;

  private static final ThreadLocal<Boolean> UNDER_DEADLINE = new ThreadLocal<>();

  private final Supplier<T> work;
  private final Runnable neverStarted;
  private final ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();
  private final CountDownLatch ended = new CountDownLatch(1);
  private Thread runner;
  private volatile boolean started;

  private Task(Supplier<T> work, Runnable neverStarted) {
    this.work = work;
    this.neverStarted = neverStarted;
  }

  /** Exactly one of {@code work} and {@code neverStarted} will run. */
  public static <T> Task<T> start(Executor executor, Supplier<T> work, Runnable neverStarted) {
    Task<T> task = new Task<>(work, neverStarted);
    executor.execute(task);
    return task;
  }

  /** Whether this thread's work already has a caller who keeps its deadline. */
  public static boolean isUnderDeadline() {
    return UNDER_DEADLINE.get() != null;
  }

  static <T> T underDeadline(Supplier<T> work) {
    UNDER_DEADLINE.set(true);
    try {
      return work.get();
    } finally {
      UNDER_DEADLINE.remove();
    }
  }

  @Override
  public void run() {
    synchronized (this) {
      started = !isDone();
      runner = started ? Thread.currentThread() : null;
    }
    if (!started) {
      neverStarted.run();
      ended.countDown();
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
    ended.countDown();
    if (failure != null) {
      super.completeExceptionally(failure);
    } else if (!complete(result) && result instanceof TVMValue unwanted) {
      unwanted.release();
    }
    Thread.currentThread().setContextClassLoader(Task.class.getClassLoader());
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

  private synchronized boolean stop() {
    if (runner != null) {
      runner.interrupt();
    }
    return true;
  }

  /** Waits as if the work ran on this thread; a timeout of 0 means none. */
  public T await(long timeoutNanos) {
    try {
      return timeoutNanos == 0 ? get() : get(timeoutNanos, TimeUnit.NANOSECONDS);
    } catch (ExecutionException failure) {
      throw Failures.rethrow(Errors.withCallerFrames(failure.getCause()));
    } catch (InterruptedException interrupt) {
      cancel(true);
      Thread.currentThread().interrupt();
      throw Failures.interrupted();
    } catch (TimeoutException late) {
      if (!cancel(true)) {
        return await(0);
      }
      boolean stopped = !started || Threads.await(ended, GRACE_MILLIS);
      throw Failures.timedOut(
          timeoutNanos,
          stopped,
          stopped
              ? "the Python code has stopped"
              : "it is still running in native code, which only workers(n) can stop");
    }
  }
}
