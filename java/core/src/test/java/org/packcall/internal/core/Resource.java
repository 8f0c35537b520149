package org.packcall.internal.core;

/** Counts how often it has been freed. */
public final class Resource extends Counted {
  public int freed;

  @Override
  public void free() {
    freed++;
  }
}
