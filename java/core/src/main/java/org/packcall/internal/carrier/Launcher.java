package org.packcall.internal.carrier;

import java.io.IOException;
import java.util.Map;
import java.util.function.Consumer;
import org.packcall.internal.tensor.Storage;

/** Starts the workers of one pool, and owns what they share. */
public interface Launcher {
  /** A worker that has been started, and is yet to connect. */
  interface Child {
    WorkerProcess process();

    TensorCarrier tensors();

    /** Hands over, on another thread, each link that Python opens. */
    void listen(Consumer<Link> forJavaCalls, Consumer<Link> forPythonCalls);

    /** Takes no more links. An idle worker exits once those that it has are closed. */
    void stopListening();
  }

  /** The worker will open {@code links} links for Java's calls. */
  Child launch(int links, Map<String, String> variables) throws IOException;

  /** Zeroed memory that every worker can use with no copy. */
  Storage allocate(long bytes);

  /** Is called often, to put back what another program has removed. It must not block. */
  void repair();

  /** For when no worker is left. */
  void close();
}
