package org.packcall.internal.carrier;

import org.packcall.internal.wire.Frame;

/**
 * A connection to another process, on which the two sides take turns to send a message. One thread
 * uses it at a time, and any may close it.
 */
public interface Link {
  /** The other side has gone, or this side was closed. */
  final class Closed extends Exception {
    private static final long serialVersionUID = 1;

    public Closed() {
      super(null, null, false, false);
    }
  }

  /** Decides how long a wait goes on. */
  interface Patience {
    /** The milliseconds for which to sleep next; 0 for as long as it takes. */
    long sleepMillis() throws Closed;
  }

  /** Comes before any use, and {@link #leave} after. False if it has been closed. */
  boolean enter();

  void leave();

  /** Sends the frame up to its position. */
  void send(Frame frame, Patience patience) throws Closed;

  /** Changes whenever Python has read a whole message. */
  int taken();

  /** Waits for a message, which {@link #read} must then fetch, and tells whether it is a reply. */
  boolean awaitIsReply(Patience patience) throws Closed;

  /** Returns the size of the message. */
  int read(Frame frame, Patience patience) throws Closed;

  void close();
}
