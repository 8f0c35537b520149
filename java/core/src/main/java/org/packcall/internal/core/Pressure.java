package org.packcall.internal.core;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;

/**
 * Runs the collector when unreleased handles hold much memory. A handle is a few bytes of heap, so
 * the JVM by itself would let the tensors and closures behind them fill the machine. A program that
 * releases its handles rarely gets here.
 */
public abstract class Pressure {
  /** The size of what a handle holds is often unknown, so it is guessed, and then measured. */
  private static final long GUESSED_BYTES = 256 << 10;

  private static final long CHECK_EVERY_BYTES = 32 << 20;
  private static final long ALLOWANCE_BYTES = 256 << 20;

  /** For memory in the JVM's own process. */
  public static final Pressure LOCAL =
      new Pressure() {
        @Override
        public long residentBytes() {
          return Platform.residentBytes();
        }
      };

  private final AtomicLong load = new AtomicLong();
  private final AtomicLong knownBytes = new AtomicLong();
  private final ReentrantLock checking = new ReentrantLock();
  private volatile long nextCheck = CHECK_EVERY_BYTES;
  private long baseResident = Long.MAX_VALUE;
  private long baseKnown;
  private boolean justCollected;
  private boolean cannotMeasure;

  /** Makes the process act on the releases that are waiting; null until it has an interpreter. */
  public volatile Runnable returnMemory;

  /** Of the process that holds the memory. Throws UnsupportedOperationException if unknown. */
  public abstract long residentBytes();

  public void add(long bytes) {
    if (bytes > GUESSED_BYTES / 4) {
      knownBytes.addAndGet(bytes);
    }
    if (load.addAndGet(GUESSED_BYTES + bytes) - bytes > nextCheck) {
      check(bytes);
    }
  }

  public void subtract(long bytes) {
    if (bytes > GUESSED_BYTES / 4) {
      knownBytes.addAndGet(-bytes);
    }
    long threshold = load.addAndGet(-GUESSED_BYTES - bytes) + 2 * CHECK_EVERY_BYTES + bytes;
    if (threshold < nextCheck) {
      nextCheck = threshold;
    }
  }

  /** The newest handle is in use, so its bytes are no reason to collect. */
  private void check(long newestBytes) {
    if (!checking.tryLock()) {
      return;
    }
    try {
      if (justCollected && returnMemory != null) {
        // Releases that rode on another thread's call may have arrived after the last attempt.
        Threads.runWithin(2000, returnMemory);
      }
      justCollected = false;
      long resident = measure();
      long known = knownBytes.get() - newestBytes;
      baseResident = Math.min(baseResident, resident);
      baseKnown = Math.min(baseKnown, known);
      if (hasOutgrown(resident - newestBytes, baseResident) || hasOutgrown(known, baseKnown)) {
        long knownBefore = baseKnown;
        Threads.runWithin(2000, () -> collect(newestBytes, knownBefore));
        justCollected = true;
        // The base sets the allowance, so what has yet to reach the system must stay out of it.
        baseKnown = knownBytes.get();
        long freed = Math.max(0, known + newestBytes - baseKnown);
        baseResident = Math.min(measure(), Math.max(0, resident - freed));
      }
      nextCheck = load.get() + CHECK_EVERY_BYTES;
    } finally {
      checking.unlock();
    }
  }

  private long measure() {
    try {
      return cannotMeasure ? 0 : residentBytes();
    } catch (UnsupportedOperationException unknown) {
      cannotMeasure = true;
      Threads.log(
          System.Logger.Level.WARNING,
          "of the handles that are never released, only tensors will prompt a collection",
          unknown);
      return 0;
    }
  }

  /** The allowance grows with the base, so that memory really in use costs few collections. */
  private static boolean hasOutgrown(long bytes, long base) {
    return bytes - base > Math.max(ALLOWANCE_BYTES, base / 2);
  }

  private void collect(long newestBytes, long knownBefore) {
    collectOnce();
    // A dropped tensor of Java's own gives up its direct buffer only now.
    if (knownBytes.get() - newestBytes - knownBefore > ALLOWANCE_BYTES / 2) {
      collectOnce();
    }
    if (returnMemory != null) {
      returnMemory.run();
    }
  }

  /** Ends the claims of the handles that nobody can reach. */
  void collectOnce() {
    System.gc();
    // On a busy machine the JVM takes long to queue the dead claims, so they are looked for.
    Scope.allOpen().forEach(Scope::releaseCollected);
    // It must also free direct buffers, and claims may remain from a Python that is closed.
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
    Housekeeper.drain();
  }
}
