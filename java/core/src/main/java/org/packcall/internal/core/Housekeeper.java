package org.packcall.internal.core;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.packcall.internal.util.Loaders;
import org.packcall.internal.util.Regions;
import org.packcall.internal.util.Threads;

/**
 * One daemon thread that ends the claims of collected objects, and runs periodic chores. Where it
 * would keep an application from being unloaded, it ends when idle, and the next claim revives it.
 */
public final class Housekeeper implements Runnable {
  /** Work that must not block; anything slow goes to {@link Threads#background}. */
  public interface Chore {
    /** Returns whether something is going on that needs another look soon. */
    boolean tick();
  }

  private static final ReferenceQueue<Object> QUEUE = new ReferenceQueue<>();
  private static final List<Chore> CHORES = new CopyOnWriteArrayList<>();
  private static final long BUSY_MILLIS = 10;
  private static final long IDLE_MILLIS = 50;
  private static final long RETIRE_MILLIS = 1000;
  private static final long TRIM_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final AtomicBoolean RUNNING = new AtomicBoolean();

  private Housekeeper() {}

  static ReferenceQueue<Object> queue() {
    if (!RUNNING.get() && RUNNING.compareAndSet(false, true)) {
      start();
    }
    return QUEUE;
  }

  private static void start() {
    try {
      Threads.daemon("packcall-housekeeper", new Housekeeper()).start();
    } catch (VirtualMachineError noThread) {
      RUNNING.set(false);
      throw noThread;
    }
  }

  /** False if a chore came meanwhile, and its caller took this thread to be running. */
  private static boolean retire() {
    RUNNING.set(false);
    return CHORES.isEmpty() || !RUNNING.compareAndSet(false, true);
  }

  public static void add(Chore chore) {
    CHORES.add(chore);
    new PhantomReference<>(chore, queue()).enqueue(); // wakes the thread
  }

  public static void remove(Chore chore) {
    CHORES.remove(chore);
  }

  /** Ends the claims that are waiting, on the caller's thread. */
  static void drain() {
    for (Reference<?> dead; (dead = QUEUE.poll()) != null; ) {
      end(dead);
    }
  }

  private static void end(Reference<?> dead) {
    if (dead instanceof Claim claim) {
      claim.dropped();
    }
  }

  @Override
  public void run() {
    long pause = IDLE_MILLIS;
    long lastTick = System.nanoTime();
    long lastTrim = lastTick;
    while (true) {
      try {
        boolean idle = CHORES.isEmpty() && !Regions.hasSpares();
        Reference<?> dead = QUEUE.remove(!idle ? pause : Loaders.CAN_UNLOAD ? RETIRE_MILLIS : 0);
        if (idle && dead == null && retire()) {
          return;
        }
        end(dead);
        if (System.nanoTime() - lastTick >= TimeUnit.MILLISECONDS.toNanos(BUSY_MILLIS)) {
          lastTick = System.nanoTime();
          pause = IDLE_MILLIS;
          for (Chore chore : CHORES) {
            pause = tick(chore) ? BUSY_MILLIS : pause;
          }
          Collector.residentHeapBytes(); // which must see the heap's peaks
        }
        if (lastTick - lastTrim > TRIM_NANOS) {
          lastTrim = lastTick;
          Regions.trim();
        }
      } catch (Throwable failure) {
        report(failure);
      }
    }
  }

  private static boolean tick(Chore chore) {
    try {
      return chore.tick();
    } catch (Throwable failure) { // the other chores still have their turn
      report(failure);
      return false;
    }
  }

  private static void report(Throwable failure) {
    try {
      Threads.log(System.Logger.Level.DEBUG, "housekeeping failed", failure);
    } catch (Throwable cannotLog) {
      // With a full heap even the message cannot be made.
    }
  }
}
