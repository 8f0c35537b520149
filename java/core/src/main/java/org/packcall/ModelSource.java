package org.packcall;

import java.net.URL;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Where a {@link Model} comes from, and how it is opened. Immutable: each setter returns a changed
 * copy.
 */
public final class ModelSource {
  /** Hears of a download from Hugging Face. */
  @FunctionalInterface
  public interface Progress {
    /** Tells how many bytes have arrived, of how many. */
    void update(long done, long total);
  }

  private final String label;

  /** By their Python names. A URL is a resource that has yet to become a file. */
  private final Map<String, Object> fields;

  private final Map<String, Object> options;

  private ModelSource(String label, Map<String, Object> fields, Map<String, Object> options) {
    this.label = label;
    this.fields = fields;
    this.options = options;
  }

  /** A model's file or folder. */
  public static ModelSource of(Path path) {
    return at(path.toString(), path.toAbsolutePath().toString());
  }

  /**
   * A Hugging Face name ({@code owner/name} or {@code hf://owner/name@revision/file}), or a Python
   * {@code module:attribute}.
   */
  public static ModelSource of(String name) {
    return at(name, Objects.requireNonNull(name, "name"));
  }

  /**
   * A model file on the class path, named as for {@link Class#getResource}. It is copied to a
   * private temporary folder for as long as it is in use.
   *
   * @throws IllegalArgumentException if there is no such resource
   */
  public static ModelSource resource(Class<?> neighbour, String name) {
    return at(name, find(neighbour, name));
  }

  /** Applies a signature. By default it is read from the model, or kept from the last version. */
  public ModelSource signature(Signature signature) {
    return with("signature", signature.toPython());
  }

  /** Applies the signature in a tf2xla config file. */
  public ModelSource signature(Path file) {
    return with("signature", file.toAbsolutePath().toString());
  }

  /** Applies the signature in a tf2xla config file on the class path. */
  public ModelSource signature(Class<?> neighbour, String name) {
    return with("signature", find(neighbour, name));
  }

  /** Names the runtime, such as "onnx", for a source that does not tell. */
  public ModelSource runtime(String name) {
    return with("runtime", Objects.requireNonNull(name, "name"));
  }

  /** Sets an option of the runtime by its Python name, as in {@code option("threads", 2)}. */
  public ModelSource option(String name, Object value) {
    Map<String, Object> changed = new HashMap<>(options);
    changed.put(Objects.requireNonNull(name, "name"), value);
    return new ModelSource(label, fields, changed);
  }

  /** Reports the progress of a download. */
  public ModelSource progress(Progress listener) {
    Objects.requireNonNull(listener, "listener");
    Function.Callback callback =
        args -> {
          listener.update(args[0].asLong(), args[1].asLong());
          return null;
        };
    return with("progress", callback);
  }

  @Override
  public String toString() {
    return label;
  }

  /** What Python needs in order to load it. Resources become files among {@code files}. */
  Map<String, Object> describe(ModelFiles files) {
    Map<String, Object> description = new HashMap<>();
    for (String name : new String[] {"location", "signature", "runtime", "progress"}) {
      Object value = fields.get(name);
      description.put(name, value instanceof URL url ? files.copy(url).toString() : value);
    }
    description.put("options", options);
    return description;
  }

  private ModelSource with(String name, Object value) {
    Map<String, Object> changed = new HashMap<>(fields);
    changed.put(name, value);
    return new ModelSource(label, changed, options);
  }

  private static ModelSource at(String label, Object location) {
    return new ModelSource(label, Map.of("location", location), Map.of());
  }

  private static URL find(Class<?> neighbour, String name) {
    URL url = neighbour.getResource(name);
    if (url == null) {
      throw new IllegalArgumentException(
          "no resource \"%s\" beside %s: start the name with / to look from the root of the jar"
              .formatted(name, neighbour.getName()));
    }
    return url;
  }
}
