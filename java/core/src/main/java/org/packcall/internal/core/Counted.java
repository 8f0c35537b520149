package org.packcall.internal.core;

import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** Something that is freed when its last holder lets go. It starts with one holder. */
public abstract class Counted {
  private static final AtomicIntegerFieldUpdater<Counted> HOLDERS =
      AtomicIntegerFieldUpdater.newUpdater(Counted.class, "otherHolders");

  /** One fewer than there are, since an initial value would cost a fence. */
  private volatile int otherHolders;

  /** Adds a holder, unless it has been freed already. */
  public final boolean tryRetain() {
    for (int count; (count = otherHolders) >= 0; ) {
      if (HOLDERS.compareAndSet(this, count, count + 1)) {
        return true;
      }
    }
    return false;
  }

  /** Adds a holder for a caller who is one. */
  public final void retain() {
    if (!tryRetain()) {
      throw misuse("retained");
    }
  }

  public final void release() {
    int others = HOLDERS.getAndDecrement(this);
    if (others == 0) {
      free();
    } else if (others < 0) {
      throw misuse("released");
    }
  }

  /** For a caller who is a holder. */
  public final boolean hasOneHolder() {
    return otherHolders == 0;
  }

  private IllegalStateException misuse(String what) {
    return new IllegalStateException(
        "a "
            + getClass().getName()
            + " was "
            + what
            + " after it was freed; this is a bug in packcall");
  }

  /** Equal for two references to one thing. */
  public Object identity() {
    return this;
  }

  /** The handle in each process that has the thing now. */
  public List<Remote> remotes() {
    return List.of();
  }

  /** Whether some process has one object for both. A pool's handle has one in each worker. */
  public final boolean isSameAs(Counted other) {
    List<Object> theirs = other.remotes().stream().map(Remote::identity).toList();
    return identity().equals(other.identity())
        || remotes().stream().map(Remote::identity).anyMatch(theirs::contains);
  }

  /** Equal wherever {@link #isSameAs} holds. */
  public int sameHash() {
    return identity().hashCode();
  }

  /** Must not block or call Python: it may run on the collector's thread. */
  public abstract void free();
}
