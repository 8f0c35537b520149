package org.packcall.internal.pool;

import java.util.function.Supplier;
import org.packcall.internal.carrier.Tenure;

/**
 * A request for the right to make one call in a worker, and then that right. It exists before it is
 * asked for, so that a thread with no stack left can give it up by setting a field.
 */
final class Slot<W> extends Tenure {
  final Thread thread = Thread.currentThread();

  /** Null if any worker will do. */
  final W pinned;

  /** Null until the request has been met. It publishes {@link #number}. */
  volatile W worker;

  int number;

  /** Why it will not be met. */
  volatile Supplier<RuntimeException> refusal;

  /** Its holder could not release it, and has left that to the housekeeper. */
  volatile boolean lost;

  private boolean sequelBegun;

  Slot(W pinned) {
    this.pinned = pinned;
  }

  /** True only once. */
  synchronized boolean beginSequel() {
    boolean first = !sequelBegun;
    sequelBegun = true;
    return first;
  }
}
