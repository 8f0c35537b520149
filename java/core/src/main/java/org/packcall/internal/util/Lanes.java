package org.packcall.internal.util;

import java.util.ArrayDeque;
import java.util.Queue;

/** Runs at most so many tasks at once, in the background; the others wait their turn. */
public final class Lanes {
  private final Queue<Runnable> waiting = new ArrayDeque<>();
  private int vacant;

  public Lanes(int count) {
    vacant = count;
  }

  /** False if the task has to wait. */
  public boolean start(Runnable task) {
    Runnable lane = () -> runFrom(task);
    synchronized (this) {
      if (vacant == 0) {
        waiting.add(task);
        return false;
      }
      vacant--;
    }
    try {
      Threads.background(lane);
    } catch (VirtualMachineError noThread) {
      synchronized (this) {
        vacant++;
      }
      throw noThread;
    }
    return true;
  }

  private void runFrom(Runnable first) {
    for (Runnable next = first; next != null; next = following()) {
      try {
        next.run();
      } catch (RuntimeException | Error failure) {
        Threads.log(System.Logger.Level.DEBUG, "a task failed", failure);
      }
    }
  }

  private synchronized Runnable following() {
    vacant += waiting.isEmpty() ? 1 : 0;
    return waiting.poll();
  }
}
