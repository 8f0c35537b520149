package org.packcall.internal.core;

import java.lang.ref.PhantomReference;
import java.util.Arrays;

/** One Java object's count on a resource. It ends on release, on close, or with the object. */
public final class Claim extends PhantomReference<Object> {
  /** The kind of a claim whose holder is a buffer, which nobody could release. */
  public static final String BUFFER = "a buffer";

  // What the collector has found, for Pressure.
  static volatile boolean sawOwnedDropped;
  static volatile long bufferDroppedAt = System.nanoTime();

  private static volatile boolean tracing;

  public final Scope scope;

  /** Null for a handle that holds nothing outside the heap. */
  public final Counted target;

  final boolean owned;
  private final String kind;
  private final String name;
  private final Throwable site;

  // The scope's list, guarded by its lock.
  Claim previous;
  Claim next;
  public volatile boolean released;

  /** Takes over one count on {@code target}. */
  public Claim(
      Object holder, Scope scope, Counted target, boolean owned, String kind, String name) {
    super(holder, Housekeeper.queue());
    this.scope = scope;
    this.target = target;
    this.owned = owned;
    this.kind = kind;
    this.name = name;
    this.site = owned && tracing ? new Throwable() : null;
    if (!scope.link(this)) {
      released = true;
      releaseTarget();
    }
  }

  public Claim(Object holder, Scope scope, Counted target, boolean owned, String kind) {
    this(holder, scope, target, owned, kind, null);
  }

  public static void trace(boolean enabled) {
    tracing = enabled;
  }

  public String label() {
    return name == null ? kind : kind + " " + name;
  }

  public void check() {
    if (released) {
      throw stale();
    }
  }

  /** The target, with a count that the caller must release. */
  public Counted retain() {
    if (released || (target != null && !target.tryRetain())) {
      throw stale();
    }
    return target;
  }

  private IllegalStateException stale() {
    return new IllegalStateException(
        scope.isClosed()
            ? label() + " belongs to a Python that has been closed; get it again from an open one"
            : label() + " has been released; keep it open while it is in use");
  }

  public void release() {
    if (scope.unlink(this)) {
      releaseTarget();
    }
  }

  /** For when the holder has been collected. */
  void dropped() {
    if (!scope.unlink(this)) {
      return;
    }
    if (owned) {
      sawOwnedDropped = true;
    } else if (kind.equals(BUFFER)) {
      bufferDroppedAt = System.nanoTime();
    }
    releaseTarget();
  }

  private void releaseTarget() {
    if (target != null) {
      target.release();
    }
  }

  String describe() {
    if (site == null) {
      return label() + " (call Python.traceHandles(true) to see where it was made)";
    }
    StringBuilder text = new StringBuilder(label()).append(" made at");
    Arrays.stream(site.getStackTrace())
        .dropWhile(Errors::isOurs)
        .limit(12)
        .forEach(frame -> text.append("\n\tat ").append(frame));
    return text.toString();
  }
}
