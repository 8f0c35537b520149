package org.packcall;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** Something that is freed when its last holder lets go. It starts with one holder. */
abstract class Counted {
  private static final AtomicIntegerFieldUpdater<Counted> HOLDERS =
      AtomicIntegerFieldUpdater.newUpdater(Counted.class, "otherHolders");

  /** One fewer than there are, since an initial value would cost a fence. */
  private volatile int otherHolders;

  /** Adds a holder, unless it has been freed already. */
  final boolean tryRetain() {
    for (int count; (count = otherHolders) >= 0; ) {
      if (HOLDERS.compareAndSet(this, count, count + 1)) {
        return true;
      }
    }
    return false;
  }

  final void release() {
    if (HOLDERS.getAndDecrement(this) == 0) {
      free();
    }
  }

  /** Equal for two references to one thing. */
  Object identity() {
    return this;
  }

  /** Must not block or call Python: it may run on the collector's thread. */
  abstract void free();
}
