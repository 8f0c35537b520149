package org.packcall.internal.util;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.packcall.PackedException;
import org.packcall.internal.Failures;

/** Waits that an interrupt ends with the library's exception, leaving the thread interrupted. */
public final class Waits {
  private Waits() {}

  public static void lock(ReentrantLock lock) {
    lockWithin(lock, Long.MAX_VALUE);
  }

  public static boolean lockWithin(ReentrantLock lock, long millis) {
    try {
      return lock.tryLock(millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException interrupt) {
      throw interrupted();
    }
  }

  /** Throws what the work threw, as it is. */
  public static <T> T get(Future<T> work) {
    try {
      return work.get();
    } catch (InterruptedException interrupt) {
      throw interrupted();
    } catch (ExecutionException failure) {
      throw Failures.rethrow(failure.getCause());
    }
  }

  static PackedException interrupted() {
    Thread.currentThread().interrupt();
    return Failures.interrupted();
  }
}
