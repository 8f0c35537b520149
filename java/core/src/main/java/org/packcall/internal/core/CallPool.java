package org.packcall.internal.core;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import org.packcall.internal.util.Regions;
import org.packcall.internal.wire.Wire;

/** Lends out {@link Call}s, with their frames. {@link Call#close} gives one back. */
public final class CallPool {
  /** The low bits of a call's id are its slot, so no two calls in progress share an id. */
  static final int ID_STEP = 1024;

  private static final int SIZE = 256;
  private static final AtomicReferenceArray<Call> SLOTS = new AtomicReferenceArray<>(SIZE);

  /** Calls beyond the pool's size, kept only so that an interrupt can find them. */
  private static final Set<Call> EXTRA = ConcurrentHashMap.newKeySet();

  private static final AtomicInteger EXTRA_COUNT = new AtomicInteger();

  private CallPool() {}

  public static Call lease() {
    @SuppressWarnings("deprecation") // threadId() needs Java 19
    int first = (int) Thread.currentThread().getId() & 31;
    Call call = SLOTS.getPlain(first);
    return call != null && call.tryLease() ? call : leaseAnother(first);
  }

  private static Call leaseAnother(int first) {
    for (int i = 0; i < SIZE; i++) {
      int slot = (first + i) % SIZE;
      Call call = SLOTS.get(slot);
      if (call == null
          ? SLOTS.compareAndSet(slot, null, call = new Call(slot + 1, null))
          : !call.isLeased() && call.tryLease()) {
        return call;
      }
    }
    Call extra =
        new Call(EXTRA_COUNT.incrementAndGet() * ID_STEP - 1, Regions.take(Wire.FRAME_BYTES));
    EXTRA.add(extra);
    return extra;
  }

  static boolean forget(Call extra) {
    return EXTRA.remove(extra);
  }

  public static void forEachLeased(Consumer<Call> action) {
    for (int slot = 0; slot < SIZE; slot++) {
      Call call = SLOTS.get(slot);
      if (call != null && call.isLeased()) {
        action.accept(call);
      }
    }
    EXTRA.forEach(action);
  }
}
