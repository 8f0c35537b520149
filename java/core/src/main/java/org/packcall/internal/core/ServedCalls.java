package org.packcall.internal.core;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The calls from Python that have an id, so that an interrupt hits one and never its successor. */
final class ServedCalls {
  private static final class Served {
    final Thread thread = Thread.currentThread();
    boolean isOver;
    boolean wasInterrupted;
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

  /** False if the call is not running. */
  boolean interrupt(int id) {
    Served call = running.get(id);
    if (call == null) {
      return false;
    }
    synchronized (call) {
      if (!call.isOver) {
        call.wasInterrupted = true;
        call.thread.interrupt();
      }
      return !call.isOver;
    }
  }
}
