package org.packcall.internal.core;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The calls from Python that have an id, so that an interrupt hits one and never its successor. */
final class ServedCalls {
  private static final class Served {
    final Thread thread = Thread.currentThread();
    boolean isOver;
    boolean wasInterrupted;
    long interruptedAt;
  }

  private final Map<Integer, Served> running = new ConcurrentHashMap<>();

  /** The calls that are nested in one have its id, and count as part of it. */
  Object run(Integer id, Message message, Peer peer) throws Exception {
    Served call = new Served();
    try {
      running.putIfAbsent(id, call);
      return Upcalls.run(message, peer);
    } finally {
      synchronized (call) {
        call.isOver = true;
      }
      running.remove(id, call);
      if (call.wasInterrupted) {
        Thread.interrupted();
      }
    }
  }

  /** Interrupts it once. Returns the seconds since then, or -1 if the call is not running. */
  double interrupt(int id) {
    Served call = running.get(id);
    if (call == null) {
      return -1;
    }
    synchronized (call) {
      if (!call.isOver && !call.wasInterrupted) {
        call.wasInterrupted = true;
        call.interruptedAt = System.nanoTime();
        call.thread.interrupt();
      }
      return call.isOver ? -1 : (System.nanoTime() - call.interruptedAt) / 1e9;
    }
  }
}
