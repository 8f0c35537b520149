package org.packcall.internal.carrier;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.Storage.Location;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Threads;

/**
 * The copies of Java's tensors that one other process holds. Each is brought into step whenever
 * control passes between the two, which is when shared memory could be seen to differ.
 */
public final class Mirrors {
  // Every crossing goes through all that Python has kept, so that is bounded.
  private static final int MAX_KEPT = 64;
  private static final long MAX_KEPT_BYTES = 4 << 20;

  private static volatile boolean warned;

  final TensorCarrier carrier;
  private final ReentrantLock lock = new ReentrantLock();

  /** Oldest first. */
  private final List<Mirror> live = new ArrayList<>();

  /** Spares a call without tensors the lock. */
  private volatile boolean any;

  /** Where the last search ended: tensors tend to come back in the order in which they went. */
  private int lastFound;

  private boolean closed;

  public Mirrors(TensorCarrier carrier) {
    this.carrier = carrier;
  }

  /** A mirror of overlapping tensors, which is up to date and in use until {@link #leave}. */
  Mirror enter(List<Mirror.Part> parts, long bytes) {
    lock.lock();
    try {
      Location start = parts.get(0).start();
      Mirror mirror = any ? find(known -> known.covers(start, bytes) && known.update(true)) : null;
      if (mirror == null) {
        mirror = new Mirror(carrier, parts, bytes);
        live.add(mirror);
        any = true;
      } else {
        parts.forEach(mirror::add);
      }
      mirror.users.add(Thread.currentThread());
      mirror.idleCalls = 0;
      return mirror;
    } finally {
      lock.unlock();
    }
  }

  private Mirror find(Predicate<Mirror> wanted) {
    for (int i = 0; i < live.size(); i++) {
      int index = (lastFound + i) % live.size();
      if (wanted.test(live.get(index))) {
        lastFound = index;
        return live.get(index);
      }
    }
    return null;
  }

  void leave(Collection<Mirror> used, boolean feedGenerator) {
    lock.lock();
    try {
      for (Mirror mirror : used) {
        mirror.users.remove(Thread.currentThread());
        mirror.feedsGenerator |= feedGenerator;
      }
      // Python's last message has been looked at, or it has yet to see them.
      dropIf(mirror -> closed || (used.contains(mirror) && !mirror.isShared()));
    } finally {
      lock.unlock();
    }
  }

  /** Java's own memory, counted, if the other process describes a copy of it; else null. */
  public Storage original(Location copied, TensorInfo info) {
    if (!any || info.byteCount() == 0) {
      return null;
    }
    lock.lock();
    try {
      Mirror mirror = find(known -> known.holds(copied, info.byteCount()));
      return mirror == null ? null : mirror.original(copied, info);
    } finally {
      lock.unlock();
    }
  }

  /**
   * Carries changes one way, except for what is {@code current} already. The tensors of calls on
   * other threads are left to those, unless {@code ofAllCalls}.
   */
  public void update(boolean toPython, boolean ofAllCalls, Staging current) {
    if (!any) {
      return;
    }
    lock.lock();
    try {
      dropIf(Mirrors::hasEnded);
      for (Mirror mirror : live) {
        boolean concerned =
            ofAllCalls || mirror.users.isEmpty() || mirror.users.contains(Thread.currentThread());
        if (concerned && (current == null || !current.mirrored.contains(mirror))) {
          mirror.update(toPython);
        }
      }
    } finally {
      lock.unlock();
    }
  }

  /** Drops the copies that one side has let go of. Never waits. */
  public void tidy() {
    if (any && lock.tryLock()) {
      try {
        dropIf(Mirrors::hasEnded);
      } finally {
        lock.unlock();
      }
    }
  }

  /** Fetches the last writes to one that has. */
  private static boolean hasEnded(Mirror mirror) {
    if (mirror.isShared()) {
      return false;
    }
    mirror.update(false);
    return true;
  }

  /**
   * Stops following the oldest of what Python has kept beyond the bounds. A tensor that was only
   * returned looks kept until the next call ends, so that much is waited for. While a call runs,
   * what its callbacks have returned is bounded only in number.
   */
  public void bound(boolean callEnded) {
    if (!any) {
      return;
    }
    lock.lock();
    try {
      int count = 0;
      long bytes = 0;
      for (int i = live.size() - 1; i >= 0; i--) {
        Mirror mirror = live.get(i);
        if (!mirror.users.isEmpty()
            || !mirror.isShared()
            || (callEnded && mirror.idleCalls++ == 0)) {
          continue;
        }
        long weight = callEnded && !mirror.feedsGenerator ? mirror.bytes : 0;
        if (count < MAX_KEPT && bytes + weight <= MAX_KEPT_BYTES) {
          count++;
          bytes += weight;
        } else {
          live.remove(i).drop();
          warnOnce();
        }
      }
      any = !live.isEmpty();
    } finally {
      lock.unlock();
    }
  }

  private static void warnOnce() {
    if (!warned) {
      warned = true;
      String message =
          "a worker has kept more of Java's tensors than are held in step ("
              + MAX_KEPT
              + ", or "
              + (MAX_KEPT_BYTES >> 20)
              + " MiB), so one is now a plain copy, and neither side will see the other's writes"
              + " to it; if they must, make it with Python.empty";
      Threads.background(() -> Threads.log(System.Logger.Level.WARNING, message, null));
    }
  }

  /** Each leaves the list first: after an Error, one still in it would be read though freed. */
  private void dropIf(Predicate<Mirror> ended) {
    for (int i = live.size() - 1; i >= 0; i--) {
      if (live.get(i).users.isEmpty() && ended.test(live.get(i))) {
        live.remove(i).drop();
      }
    }
    any = !live.isEmpty();
  }

  /** For when the process has ended. Those in use go as their calls end. */
  public void close() {
    lock.lock();
    try {
      closed = true;
      dropIf(mirror -> true);
    } finally {
      lock.unlock();
    }
  }
}
