package org.packcall.internal.core;

import java.lang.ref.WeakReference;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.packcall.internal.util.Loaders;
import org.packcall.internal.util.Threads;

/** The thread on which one caller's Python code runs, when it may not run on the caller's own. */
final class Helper {
  private static final Runnable RETIRED = () -> {};
  private static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(Loaders.CAN_UNLOAD ? 1 : 60);
  private static final long FIRST_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  /** Weak, so that an application's thread does not keep this jar loaded. */
  private static final ThreadLocal<WeakReference<Helper>> OWN = new ThreadLocal<>();

  /** The one that a virtual thread has last used, and which may still be spinning for more. */
  private static final AtomicReference<Helper> SPARE = new AtomicReference<>();

  // Helpers of virtual threads come and go, so they learn together whether spinning pays.
  private static final Spinner OF_VIRTUAL_CALLERS = new Spinner();
  private static final Spinner OF_THEIR_HELPERS = new Spinner();

  /** How many wait for a caller of their own. Past the limit, no virtual thread gets one. */
  private static final AtomicInteger OWNED = new AtomicInteger();

  private static final int MAX_OWNED = 1024;

  private final boolean isShared;
  final Spinner callersSpinner;
  private final Spinner ownSpinner;
  private final AtomicReference<Runnable> next = new AtomicReference<>();
  private volatile Thread thread;
  private boolean started;

  /** How many of the calls that it is in have been left by their caller. */
  final AtomicInteger abandoned = new AtomicInteger();

  private Helper(boolean isShared) {
    this.isShared = isShared;
    callersSpinner = isShared ? OF_VIRTUAL_CALLERS : new Spinner();
    ownSpinner = isShared ? OF_THEIR_HELPERS : new Spinner();
  }

  boolean isStuck() {
    return abandoned.get() > 0;
  }

  /**
   * This thread's helper, which stays between calls with what Python keeps for each thread. That of
   * a virtual thread does not, as there may be millions, unless it has asked to {@link #keep} one.
   */
  static Helper ofThisThread() {
    WeakReference<Helper> known = OWN.get();
    Helper helper = known == null ? null : known.get();
    if (helper != null && !helper.isStuck() && !helper.isRetired()) {
      return helper;
    }
    if (Threads.onVirtualThread() && (known == null || OWNED.get() >= MAX_OWNED)) {
      Helper spare = SPARE.getAndSet(null);
      return spare == null || spare.isRetired() ? new Helper(true) : spare;
    }
    helper = new Helper(false);
    OWN.set(new WeakReference<>(helper));
    return helper;
  }

  /** For the reader of a stream: between items, a generator may hold what is its thread's. */
  static void keep() {
    if (Threads.onVirtualThread() && OWN.get() == null) {
      OWN.set(new WeakReference<>(null));
    }
  }

  /** For when its caller's outermost call has been answered. */
  void giveBack() {
    if (isShared && !isStuck()) {
      SPARE.lazySet(this);
    }
  }

  /** False if it has just retired. Only its caller may give it work, one piece at a time. */
  boolean offer(Runnable work) {
    if (!next.compareAndSet(null, work)) {
      return false;
    }
    try {
      if (started) {
        wake();
      } else {
        Thread caller = isShared ? null : Thread.currentThread();
        Threads.background(() -> serve(caller));
      }
    } catch (VirtualMachineError noThreadOrStack) {
      if (next.compareAndSet(work, started ? null : RETIRED)) { // or it has been taken after all
        throw noThreadOrStack;
      }
    }
    return started = true;
  }

  void wake() {
    LockSupport.unpark(thread);
  }

  private void serve(Thread caller) {
    thread = Thread.currentThread();
    OWNED.addAndGet(isShared ? 0 : 1);
    try {
      do {
        runNext();
      } while (linger(caller) || !(next.compareAndSet(null, RETIRED) || isRetired()));
    } finally {
      OWNED.addAndGet(isShared ? 0 : -1);
    }
  }

  /** Returns whether work has come. Without a caller of its own, it does not sleep for that. */
  private boolean linger(Thread caller) {
    boolean wanted;
    try {
      wanted = ownSpinner.spinUntil(this::hasWork);
    } catch (OutOfMemoryError cannotSpin) {
      wanted = false;
    }
    for (long nap = FIRST_NAP_NANOS;
        !wanted && caller != null && nap < LINGER_NANOS && caller.isAlive();
        nap *= 2) {
      Thread.interrupted(); // it would end every sleep
      LockSupport.parkNanos(this, nap);
      wanted = hasWork();
    }
    return wanted;
  }

  /** On the helper: runs what the caller gives it meanwhile. */
  void workUntil(BooleanSupplier over) {
    boolean interrupted = false;
    while (!over.getAsBoolean() || hasWork()) {
      interrupted |= Thread.interrupted();
      if (hasWork()) {
        runNext();
      } else if (!ownSpinner.spinUntil(() -> over.getAsBoolean() || hasWork())) {
        LockSupport.park(this);
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private boolean hasWork() {
    return next.get() != null && !isRetired();
  }

  private boolean isRetired() {
    return next.get() == RETIRED;
  }

  private void runNext() {
    Runnable work = next.get();
    if (work != null && work != RETIRED && next.compareAndSet(work, null)) {
      work.run();
    }
  }
}
