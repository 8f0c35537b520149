package org.packcall;

import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.packcall.internal.bind.Binder;

/**
 * A model on one of Python's runtimes, behind a checked {@link Signature}.
 *
 * <p>Every method is safe from any thread. On a worker pool each worker loads the model, and so
 * does one that replaces another. A model that does not load, and a value that does not fit, throw
 * {@link PythonException}; a closed model throws {@link IllegalStateException}.
 */
public final class Model implements AutoCloseable {
  private final ModelLink link;
  private final Object changing = new Object();
  private ModelFiles files; // Guarded by changing.
  private volatile String label;

  private Model(Python py, ModelSource source, Batching batching) {
    label = source.toString();
    files = new ModelFiles();
    try {
      link = new ModelLink(py, "the model " + label, true, source.describe(files), batching);
    } catch (RuntimeException failure) {
      files.delete();
      throw failure;
    }
  }

  /** Loads a file or folder, whose signature is read from the model. The caller closes it. */
  public static Model load(Python py, Path path) {
    return load(py, ModelSource.of(path));
  }

  /** Loads a file or folder with the signature in a tf2xla config file. The caller closes it. */
  public static Model load(Python py, Path path, Path signature) {
    return load(py, ModelSource.of(path).signature(signature));
  }

  /** Loads a Hugging Face name or a Python {@code module:attribute}. The caller closes it. */
  public static Model load(Python py, String name) {
    return load(py, ModelSource.of(name));
  }

  /** Loads any source, with its options. The caller closes it. */
  public static Model load(Python py, ModelSource source) {
    return new Model(py, source, null);
  }

  /** Loads a model whose concurrent calls are merged. The caller closes it. */
  public static Model load(Python py, ModelSource source, Batching batching) {
    return new Model(py, source, Objects.requireNonNull(batching, "batching"));
  }

  /**
   * Checks the feeds, runs the model, and returns the checked fetches in the signature's order.
   * In-process, no tensor is copied. The results are freed by the collector, or by releasing them.
   *
   * @throws IllegalArgumentException if a fetch is not a tensor; {@link #call} returns those
   */
  @SuppressWarnings("unchecked") // Each value is checked.
  public Map<String, NDArray> run(Map<String, NDArray> feeds) {
    Map<String, ?> fetches = call(feeds);
    fetches.forEach(
        (name, value) -> {
          if (!(value instanceof NDArray)) {
            String came = value == null ? "null" : value.getClass().getSimpleName();
            throw new IllegalArgumentException(
                "fetch '" + name + "': expected a tensor, got " + came + ": use call, not run");
          }
        });
    return (Map<String, NDArray>) fetches;
  }

  /** Like {@link #run}, for feeds and fetches of any kind, such as lists of strings. */
  public Map<String, Object> call(Map<String, ?> feeds) {
    try (TVMValue fetches = link.call(Objects.requireNonNull(feeds, "feeds"))) {
      return fetches.asMap();
    }
  }

  /**
   * This model as a packed function, which needs no release. Feeds by position give the only fetch,
   * or a list of them; one map of feeds gives a map.
   */
  public Function asFunction() {
    return link.function();
  }

  /**
   * Binds an interface, each of whose abstract methods calls this model as {@link #asFunction}
   * does. It follows {@link #replace}, and its {@code close}, if it has one, closes the model.
   */
  public <T> T as(Class<T> type) {
    return Binder.toEveryMethod(asFunction(), type, this::close);
  }

  /** The feeds and fetches of the current version. */
  public Signature signature() {
    return Signature.fromPython((List<?>) link.ask("signature"));
  }

  /** Registers {@link #asFunction} under a name that is free, until this model is closed. */
  public void register(String name) {
    register(name, false);
  }

  /** Registers {@link #asFunction} under a name, until this model is closed. */
  public void register(String name, boolean override) {
    synchronized (changing) {
      Map<Object, Object> names = new LinkedHashMap<>((Map<?, ?>) link.get("names"));
      names.put(Objects.requireNonNull(name, "name"), override);
      link.change(Map.of("names", names));
    }
  }

  /** Runs once on zeros, so that the first call is not slow; later versions and workers do too. */
  public void warmUp() {
    warmUpOn(null);
  }

  /** Like {@link #warmUp()}, on example feeds, which are kept and must not be released. */
  public void warmUp(Map<String, ?> example) {
    warmUpOn(new LinkedHashMap<>(example));
  }

  /** Like {@link #replace(ModelSource)}, from a file or folder. */
  public void replace(Path path) {
    replace(ModelSource.of(path));
  }

  /**
   * Switches to a new version while calls go on. The signature carries over unless the source has
   * one, and so do the options on the same runtime.
   *
   * @throws PythonException if the new version does not load or has other feeds or fetches, in
   *     which case the old one stays
   */
  public void replace(ModelSource source) {
    synchronized (changing) {
      ModelFiles unused = new ModelFiles();
      try {
        Map<String, Object> description = source.describe(unused);
        link.change(Map.of("source", description, "version", (int) link.get("version") + 1));
        ModelFiles old = files;
        files = unused;
        unused = old;
        label = source.toString();
      } finally {
        unused.delete();
      }
    }
  }

  /** The counts, batch sizes and latencies so far; on a pool, those of its live workers. */
  public BatchStats stats() {
    return link.stats();
  }

  /** Unregisters the model and refuses new calls; those in progress finish. Idempotent. */
  @Override
  public void close() {
    synchronized (changing) {
      try {
        link.close();
      } finally {
        files.delete();
      }
    }
  }

  @Override
  public String toString() {
    return "Model(" + label + ")";
  }

  private void warmUpOn(Map<String, ?> example) {
    synchronized (changing) {
      Map<String, Object> changes = new HashMap<>(Collections.singletonMap("example", example));
      changes.put("warm_ups", (int) link.get("warm_ups") + 1);
      link.change(changes);
    }
  }
}
