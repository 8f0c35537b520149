package org.packcall.internal.embed;

import java.util.HashSet;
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

  /** For each cancellation that is on its way, since when. */
  private final Map<Integer, Long> asking = new ConcurrentHashMap<>();

  Interrupts(Scope root) {
    this.root = root;
  }

  /** Returns whether any call is running. */
  boolean look() {
    Set<Integer> running = new HashSet<>();
    CallPool.forEachLeased(
        call -> {
          int id = call.runningId;
          if (id != 0 && call.scope.transport == root.transport) {
            running.add(id);
            if (call.shouldStop(id)) {
              consider(id);
            }
          }
        });
    due.keySet().retainAll(running);
    return !running.isEmpty();
  }

  /** A call must be seen twice, so that an interrupted thread can still make short ones. */
  private void consider(Integer id) {
    long now = System.nanoTime();
    Long when = due.putIfAbsent(id, now);
    if (when != null && now - when >= 0 && asking.putIfAbsent(id, now) == null) {
      try {
        Threads.background(() -> cancel(id));
      } catch (VirtualMachineError noThread) {
        asking.remove(id);
      }
    }
  }

  private void cancel(Integer id) {
    try {
      // If not, it has finished, has yet to get the GIL, or cannot be stopped just there.
      if (root.builtin("cancel", id).asBoolean()) {
        due.put(id, System.nanoTime() + REPEAT_NANOS);
      }
    } finally {
      asking.remove(id);
    }
  }

  /** Whether a cancellation has long been waiting for the GIL, as any call would. */
  boolean isIgnored() {
    return asking.values().stream().anyMatch(since -> System.nanoTime() - since > REPEAT_NANOS);
  }
}
