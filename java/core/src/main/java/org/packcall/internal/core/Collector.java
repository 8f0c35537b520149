package org.packcall.internal.core;

import java.lang.ref.WeakReference;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The JVM's heap, and the two ways to make it find the handles that nobody can reach. */
final class Collector {
  private static final int GARBAGE_BYTES = 64 << 10;

  /** Read by nobody; it keeps the compiler from leaving the allocation out. */
  private static volatile byte[] garbage;

  private static volatile long peakUsed;

  private Collector() {}

  /** About how much of the heap is in RAM: pages stay there once they have been used. */
  static long residentHeapBytes() {
    Runtime runtime = Runtime.getRuntime();
    long committed = runtime.totalMemory();
    return peakUsed = Math.min(committed, Math.max(peakUsed, committed - runtime.freeMemory()));
  }

  /**
   * Unless {@code full}, it only brings the next ordinary collection forward, by making garbage.
   * Returns how many bytes of that it took.
   */
  static long collect(boolean full) {
    WeakReference<Object> canary = new WeakReference<>(new Object());
    if (full) {
      System.gc(); // which the JVM may have been told to ignore
    }
    Runtime runtime = Runtime.getRuntime();
    long room = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
    long made = 0;
    for (; !canary.refersTo(null) && made < room / 4 * 3; made += GARBAGE_BYTES) {
      garbage = new byte[GARBAGE_BYTES];
      if (made % (256 * GARBAGE_BYTES) == 0) {
        residentHeapBytes();
      }
    }
    garbage = null;
    // On a busy machine the JVM takes long to queue the dead claims, so they are looked for.
    Scope.allOpen().forEach(Scope::releaseCollected);
    // Claims may remain from a Python that is closed.
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
    Housekeeper.drain();
    return made;
  }
}
