package org.packcall.internal.core;

import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** A hold on one entry in a Python process's handle table. */
public final class Remote extends Counted {
  private static final AtomicIntegerFieldUpdater<Remote> SENT =
      AtomicIntegerFieldUpdater.newUpdater(Remote.class, "timesSentHome");
  private static final AtomicIntegerFieldUpdater<Remote> PINNED =
      AtomicIntegerFieldUpdater.newUpdater(Remote.class, "pinned");

  public final Peer peer;
  public final long id;
  private volatile long bytes;

  /** Of the call that returned it, which holds for each item if it is iterated; 0 for none. */
  long timeoutNanos;

  private volatile int timesSentHome;
  private volatile int pinned;
  private volatile boolean isStream;

  /** While it {@code pins}, a retired worker stays alive for it. */
  Remote(Peer peer, long id, long bytes, boolean pins) {
    this.peer = peer;
    this.id = id;
    this.bytes = bytes;
    if (pins) {
      PINNED.lazySet(this, 1);
      peer.pins.incrementAndGet();
    }
    peer.pressure.add(bytes);
  }

  /** The deadline of the work that an object still has to do: its call's, or else the default. */
  public static long timeoutNanosOf(Claim claim) {
    long own = claim.target instanceof Remote remote ? remote.timeoutNanos : 0;
    return own != 0 ? own : claim.scope.timeoutNanos;
  }

  /** For the thread that received it, if its memory turns out not to be Python's. */
  public void discount() {
    peer.pressure.subtract(bytes);
    peer.pressure.add(bytes = 0);
  }

  void countSentHome() {
    SENT.incrementAndGet(this);
  }

  /** Counts it as work in progress there, until it is freed. For the thread that received it. */
  void holdAsStream() {
    if (!isStream) {
      isStream = true;
      peer.streams.add(this);
    }
  }

  public boolean isStream() {
    return isStream;
  }

  public void unpin() {
    if (pinned == 1 && PINNED.compareAndSet(this, 1, 0)) {
      peer.pins.decrementAndGet();
    }
  }

  @Override
  public Object identity() {
    return List.of(peer, id);
  }

  @Override
  public List<Remote> remotes() {
    return List.of(this);
  }

  @Override
  public int sameHash() {
    return peer.hashOf(id);
  }

  @Override
  public void free() {
    unpin();
    if (isStream) {
      peer.streamEnded(this);
    }
    peer.pressure.subtract(bytes);
    peer.queueRelease(id, timesSentHome);
  }
}
