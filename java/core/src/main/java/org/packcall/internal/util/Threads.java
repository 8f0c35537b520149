package org.packcall.internal.util;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.security.PrivilegedAction;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.packcall.internal.Failures;

/** The library's own threads: named daemons, with stacks large enough for Python's libraries. */
public final class Threads {
  private static final long STACK_BYTES = 8 << 20;
  private static final MethodHandle IS_VIRTUAL = findIsVirtual();

  static {
    // Finding a class for the first time takes heap, which the code that waits for some has not.
    LockSupport.parkNanos(0);
    Objects.requireNonNull(OutOfMemoryError.class);
  }

  /** Made when first needed. */
  private static final class Pool implements ThreadFactory, RejectedExecutionHandler {
    private static final AtomicInteger NUMBERS = new AtomicInteger();

    /** A burst can need hundreds, at 100 KB and more each, so these leave as soon as it is over. */
    private static final Executor SURPLUS = create(Integer.MAX_VALUE, 100);

    /** These stay, with what Python keeps for each thread. */
    static final Executor THREADS = create(16, 10_000);

    private static Executor create(int most, long idleMillis) {
      Pool pool = new Pool();
      return new ThreadPoolExecutor(
          0, most, idleMillis, TimeUnit.MILLISECONDS, new SynchronousQueue<>(), pool, pool);
    }

    @Override
    public Thread newThread(Runnable work) {
      return daemon("packcall-" + NUMBERS.incrementAndGet(), work);
    }

    @Override
    public void rejectedExecution(Runnable work, ThreadPoolExecutor full) {
      SURPLUS.execute(work);
    }
  }

  private Threads() {}

  private static MethodHandle findIsVirtual() {
    try {
      return Runtime.version().feature() < 21
          ? null
          : MethodHandles.publicLookup()
              .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
    } catch (ReflectiveOperationException impossible) {
      throw new AssertionError(impossible);
    }
  }

  public static boolean onVirtualThread() {
    try {
      return IS_VIRTUAL != null && (boolean) IS_VIRTUAL.invokeExact(Thread.currentThread());
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }

  /** Before JDK 24, a thread keeps the loaders on its maker's stack, up to a privileged frame. */
  private record Unattached(String name, Runnable work) implements PrivilegedAction<Thread> {
    @Override
    public Thread run() {
      return new Thread(null, work, name, STACK_BYTES, false);
    }
  }

  /** Not yet started. */
  @SuppressWarnings("removal")
  public static Thread daemon(String name, Runnable work) {
    Unattached make = new Unattached(name, work);
    Thread thread =
        Runtime.version().feature() < 24
            ? java.security.AccessController.doPrivileged(make)
            : make.run();
    thread.setDaemon(true);
    thread.setContextClassLoader(Threads.class.getClassLoader());
    return thread;
  }

  public static void background(Runnable work) {
    Pool.THREADS.execute(work);
  }

  /** For a thread of our own: starts {@code work} again for as long as the heap is full. */
  public static void persist(Runnable work) {
    while (true) {
      try {
        work.run();
        return;
      } catch (OutOfMemoryError passing) {
        LockSupport.parkNanos(50_000_000);
      }
    }
  }

  /** Runs {@code work} elsewhere and waits a limited time; false if it has not finished. */
  public static boolean runWithin(long millis, Runnable work) {
    CountDownLatch done = new CountDownLatch(1);
    background(
        () -> {
          try {
            work.run();
          } catch (RuntimeException failure) {
            log(System.Logger.Level.DEBUG, "background work failed", failure);
          } finally {
            done.countDown();
          }
        });
    return await(done, millis);
  }

  /** Waits through interrupts, which it leaves pending. */
  public static boolean await(CountDownLatch latch, long millis) {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return latch.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException expected) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  public static void log(System.Logger.Level level, String message, Throwable failure) {
    try {
      System.getLogger("org.packcall").log(level, message, failure);
    } catch (VirtualMachineError | LinkageError cannotLog) {
      // The caller is dealing with a failure already, and must go on.
    }
  }
}
