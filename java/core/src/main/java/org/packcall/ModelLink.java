package org.packcall;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.packcall.internal.core.SetupStep;

/**
 * A model or batched function that every interpreter of a {@link Python} keeps in step with a
 * description held here. The other half is {@code packcall.models._java}.
 */
final class ModelLink {
  private static final String MODULE = "packcall.models._java";
  private static final AtomicLong COUNT = new AtomicLong();

  private final Python py;
  private final String label;

  /** Includes the owner, since each copy of the jar counts for itself. */
  private final String key;

  private final Function attempt;
  private final Function follow;
  private final Function function;

  // Found now, since a lookup waits for a free worker.
  private final Function sample;
  private final Function summarize;

  /** Null until loaded and once closed. Never changed in place, as the pool keeps it. */
  private volatile Map<String, Object> description;

  /** While this handle lives, a new worker is given the description. */
  private TVMValue step = TVMValue.from(null);

  /** A model comes from a {@link ModelSource}'s description, and a function as it is or by name. */
  ModelLink(Python py, String label, boolean isModel, Object source, Batching batching) {
    this.py = py;
    this.label = label;
    key = "served_" + Long.toHexString(py.scope.id) + "_" + COUNT.incrementAndGet();
    attempt = py.function(MODULE, "sync");
    follow = py.function(MODULE, "follow");
    sample = py.function(MODULE, "sample");
    summarize = py.function(MODULE, "stats");
    Map<String, Object> first = new HashMap<>();
    first.putAll(Map.of("is_model", isModel, "source", source, "names", Map.of()));
    first.putAll(Map.of("version", 0, "warm_ups", 0));
    first.put("batching", batching == null ? null : batching.settings);
    moveTo(first);
    function = py.function(MODULE, key);
    py.scope.served.add(this);
  }

  /** Calls a function of the Python half, and returns its result as plain values. */
  static Object ask(Python py, String name, Object argument) {
    try (TVMValue answer = py.function(MODULE, name).args().push(argument).invoke()) {
      return answer.plain();
    }
  }

  Object ask(String name) {
    requireOpen();
    return ask(py, name, key);
  }

  Function function() {
    requireOpen();
    return function;
  }

  /** Calls the object, without touching the arguments that a caller has pushed on it. */
  TVMValue call(Object... args) {
    try {
      return function().args().pushAll(args).invoke();
    } catch (PythonException failure) {
      if (failure.pythonType().equals("packcall.models.ModelClosedError")) {
        throw new IllegalStateException(label + " is closed", failure);
      }
      throw failure;
    }
  }

  Object get(String field) {
    return requireOpen().get(field);
  }

  /** Changes the description and has every interpreter follow; if one cannot, none does. */
  synchronized void change(Map<String, ?> changes) {
    Map<String, Object> changed = new HashMap<>(requireOpen());
    changed.putAll(changes);
    moveTo(changed);
  }

  BatchStats stats() {
    requireOpen();
    return BatchStats.fromPython(
        (Map<?, ?>) py.scope.interpreters.askEach(py.scope, sample, key, summarize));
  }

  synchronized void close() {
    if (description != null) {
      description = null;
      py.scope.served.remove(this);
      unload();
    }
  }

  /**
   * One interpreter goes first, and reports the source as it loaded it: with the signature read,
   * and with what carried over from earlier versions, which a later worker will never see.
   */
  private void moveTo(Map<String, Object> wanted) {
    Map<String, Object> settled = new HashMap<>(wanted);
    try (TVMValue source = py.scope.builtin("call", attempt, py.scope.id, key, wanted)) {
      if (!source.isNull()) {
        settled.put("source", source.plain());
      }
    }
    try {
      publish(settled);
    } catch (RuntimeException failure) {
      try {
        if (description == null) {
          unload();
        } else {
          publish(description);
        }
      } catch (RuntimeException alsoFailed) {
        failure.addSuppressed(alsoFailed);
      }
      throw failure;
    }
    description = settled;
  }

  private void publish(Map<String, Object> wanted) {
    TVMValue previous = step;
    step = py.scope.interpreters.shared(py.scope, true, "call", follow, py.scope.id, key, wanted);
    py.scope.interpreters.succeed(previous, step);
    previous.release();
  }

  private void unload() {
    step.release();
    if (!py.scope.isClosed()) { // Otherwise Python has closed it already.
      SetupStep closing =
          SetupStep.of(
              SetupStep.Effect.PASSES, "close " + key, "call", py.function(MODULE, "close"), key);
      py.scope.interpreters.setUp(py.scope, closing).release();
    }
  }

  private Map<String, Object> requireOpen() {
    Map<String, Object> current = description;
    if (current == null) {
      throw new IllegalStateException(label + " is closed");
    }
    return current;
  }
}
