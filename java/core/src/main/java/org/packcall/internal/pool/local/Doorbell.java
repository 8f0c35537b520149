package org.packcall.internal.pool.local;

import java.io.Closeable;
import java.io.IOException;

/** A connection on which two processes greet each other, and from then on only wake each other. */
interface Doorbell extends Closeable {
  /** Where one Python opens them. */
  interface Door extends Closeable {
    /** Waits for the next. It may give null, and is then asked again. */
    Doorbell accept() throws IOException;

    /** Makes it reachable again, if another program has removed its file. */
    void repair() throws IOException;
  }

  /** Waits for the first byte. */
  byte readRole() throws IOException;

  /** Ends the greeting. */
  void answer(byte[] bytes) throws IOException;

  /** Does not wait for the other side. */
  void ring() throws IOException;

  /** Waits so long, or with 0 for ever, for a ring or an interrupt. Throws once it has closed. */
  void await(long millis) throws IOException;
}
