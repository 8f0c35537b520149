package org.packcall.internal.core;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;

/**
 * Prompts the collector when unreleased handles hold much memory. A handle is a few bytes of heap,
 * so the JVM by itself would let the tensors and closures behind them fill the machine. A full
 * collection stops the service, so that waits for a sign that handles are being dropped.
 */
public abstract class Pressure {
  /** The size of what a handle holds is often unknown, so it is guessed, and then measured. */
  private static final long GUESSED_BYTES = 256 << 10;

  private static final long CHECK_EVERY_BYTES = 32 << 20;
  private static final long ALLOWANCE_BYTES = 256 << 20;
  private static final boolean IS_ON =
      !"false".equalsIgnoreCase(System.getProperty("packcall.collect"));

  /** For memory in the JVM's own process. */
  public static final Pressure LOCAL =
      new Pressure() {
        @Override
        public long residentBytes() {
          return Platform.residentBytes() - Collector.residentHeapBytes();
        }
      };

  private final AtomicLong load = new AtomicLong();
  private final AtomicLong knownBytes = new AtomicLong();
  private final ReentrantLock checking = new ReentrantLock();
  private volatile long nextCheck = CHECK_EVERY_BYTES;
  private long baseResident = Long.MAX_VALUE;
  private long baseKnown;
  private volatile long allowance = ALLOWANCE_BYTES;
  private boolean sawDropped;
  private boolean justCollected;
  private boolean cannotMeasure = !Platform.TELLS_MEMORY;

  /** Makes the process act on the releases that are waiting; null until it has an interpreter. */
  public volatile Runnable returnMemory;

  /**
   * Of the process that holds the memory, but for Java's heap. Throws UnsupportedOperationException
   * if unknown.
   */
  public abstract long residentBytes();

  public void add(long bytes) {
    if (bytes > GUESSED_BYTES / 4) {
      knownBytes.addAndGet(bytes);
    }
    if (load.addAndGet(GUESSED_BYTES + bytes) - bytes > nextCheck && IS_ON) {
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
        long began = System.nanoTime();
        // Handles that were dropped in their old age give no sign.
        boolean full = sawDropped || isNearlyFull(Math.max(resident, known));
        Threads.runWithin(2000, () -> collect(full));
        justCollected = true;
        // The base sets the allowance, so what has yet to reach the system must stay out of it.
        baseKnown = knownBytes.get();
        long freed = Math.max(0, known + newestBytes - baseKnown);
        baseResident = Math.min(measure(), Math.max(0, resident - freed));
        sawDropped |=
            Claim.bufferDroppedAt - began < 0 && resident - baseResident > ALLOWANCE_BYTES / 2;
      }
      nextCheck = load.get() + CHECK_EVERY_BYTES;
    } catch (VirtualMachineError cannotCheck) {
      // The handle that has just been counted must not be lost; the next one checks again.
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
  private boolean hasOutgrown(long bytes, long base) {
    return bytes - base > Math.max(allowance, base / 2);
  }

  boolean isNearlyFull(long bytes) {
    return bytes > Platform.totalBytes() / 2;
  }

  private void collect(boolean full) {
    allowance = Math.max(ALLOWANCE_BYTES, collectOnce(full) / 4); // it is to be worth its cost
    if (returnMemory != null) {
      returnMemory.run();
    }
  }

  /** See {@link Collector#collect}. */
  long collectOnce(boolean full) {
    return Collector.collect(full || Claim.sawOwnedDropped);
  }
}
