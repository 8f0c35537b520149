package org.packcall.internal.core;

import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * A peer's generators and cursors. They are held weakly, since one that an Error left unreleased
 * would otherwise keep its worker for good.
 */
public final class OpenStreams {
  private final Set<Remote> open = Collections.newSetFromMap(new WeakHashMap<>());
  private volatile int count;

  synchronized void add(Remote stream) {
    open.add(stream);
    recount();
  }

  synchronized void remove(Remote stream) {
    open.remove(stream);
    recount();
  }

  public synchronized void recount() {
    count = open.size();
  }

  public int count() {
    return count;
  }
}
