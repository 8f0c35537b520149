package org.packcall.internal.core;

import org.packcall.Python;

/** Carries calls to Python. Nothing above it asks how, or which side started the other. */
public interface Transport {
  /**
   * Sets the call's target, seals and sends it, and leaves its reply in the same frame, opened.
   * Calls from Python are served on this thread meanwhile.
   */
  void exchange(Call call);

  /** False while a call is known to keep all others from running. */
  default boolean isAnswering() {
    return true;
  }

  /** Ends a {@link Python} object, and closes its scope. Returns in bounded time. */
  void close(Scope scope);
}
