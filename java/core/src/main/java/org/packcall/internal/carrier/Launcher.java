package org.packcall.internal.carrier;

import java.io.IOException;
import java.util.Map;
import org.packcall.internal.tensor.Storage;

/** Starts the workers of one pool, and owns what they share. */
public interface Launcher {
  /** A worker that has been started, and is yet to connect. */
  record Child(WorkerProcess process, Endpoint endpoint) {}

  /** The worker will open {@code links} links for Java's calls. */
  Child launch(int links, Map<String, String> variables) throws IOException;

  /** Zeroed memory that every worker can use with no copy. */
  Storage allocate(long bytes);

  /** Is called often, to put back what another program has removed. It must not block. */
  void repair();

  /** For when no worker is left. */
  void close();
}
