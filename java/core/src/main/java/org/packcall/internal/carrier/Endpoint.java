package org.packcall.internal.carrier;

import java.util.function.Consumer;

/** Where one Python process opens its links. */
public interface Endpoint {
  TensorCarrier tensors();

  /** Hands over, on another thread, each link that Python opens. */
  void listen(Consumer<Link> forJavaCalls, Consumer<Link> forPythonCalls);

  /** Takes no more links. An idle worker exits once those that it has are closed. */
  void stopListening();
}
