package org.packcall.internal.core;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.packcall.TVMValue;

/** A call on another thread. Cancelling it interrupts that thread, which stops the Python code. */
public final class Task<T> extends CompletableFuture<T> implements Runnable {
  private final Supplier<T> work;
  private final Runnable neverStarted;
  private final ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();
  private Thread runner;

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

  @Override
  public void run() {
    boolean started;
    synchronized (this) {
      started = !isDone();
      runner = started ? Thread.currentThread() : null;
    }
    if (!started) {
      neverStarted.run();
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
}
