package org.packcall.internal.embed;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.packcall.internal.core.CallPool;
import org.packcall.internal.core.Scope;
import org.packcall.internal.util.Threads;

/**
 * Stops the Python code of in-process calls that are cancelled, or whose thread is interrupted.
 * That thread is in native code and notices nothing, so the housekeeper looks; a call pays nothing.
 */
final class Interrupts {
  /** Long enough for the Python code's own clean-up, in case it swallowed the first. */
  private static final long REPEAT_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final Scope root;

  /** For each interrupted call, by id, when to cancel it next. */
  private final Map<Integer, Long> due = new ConcurrentHashMap<>();

  /** Whether cancellations are on their way, and since when. */
  private volatile boolean asking;

  private volatile long askedAt;

  Interrupts(Scope root) {
    this.root = root;
  }

  /** Returns whether any call is running. */
  boolean look() {
    Set<Integer> running = new HashSet<>();
    List<Integer> overdue = new ArrayList<>();
    CallPool.forEachLeased(
        call -> {
          int id = call.runningId;
          if (id != 0 && call.scope.transport == root.transport) {
            running.add(id);
            if (call.shouldStop(id) && isDue(id)) {
              overdue.add(id);
            }
          }
        });
    due.keySet().retainAll(running);
    // All at once, and one request at a time: each waits for the GIL among the calls themselves.
    if (!overdue.isEmpty() && !asking) {
      askedAt = System.nanoTime();
      asking = true;
      try {
        Threads.background(() -> cancel(overdue));
      } catch (VirtualMachineError noThread) {
        asking = false;
      }
    }
    return !running.isEmpty();
  }

  /** A call must be seen twice, so that an interrupted thread can still make short ones. */
  private boolean isDue(Integer id) {
    long now = System.nanoTime();
    Long when = due.putIfAbsent(id, now);
    return when != null && now - when >= 0;
  }

  private void cancel(List<Integer> ids) {
    try {
      // The others have finished, have yet to get the GIL, or cannot be stopped just there.
      for (Object id : root.builtin("cancel", ids).asList()) {
        due.put(((Long) id).intValue(), System.nanoTime() + REPEAT_NANOS);
      }
    } catch (IllegalStateException exited) {
      // Python has ended, and its calls with it.
    } finally {
      asking = false;
    }
  }

  /** Whether a cancellation has long been waiting for the GIL, as any call would. */
  boolean isIgnored() {
    return asking && System.nanoTime() - askedAt > REPEAT_NANOS;
  }
}
