package org.packcall;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * What a {@link Model} takes and returns.
 *
 * @param feeds its inputs, in positional order; when loading, none means the model's own
 * @param fetches its results, in positional order
 */
public record Signature(List<Feed> feeds, List<Fetch> fetches) {
  /** Copies the lists. */
  public Signature {
    feeds = List.copyOf(feeds);
    fetches = List.copyOf(fetches);
  }

  /**
   * Reads a tf2xla config file, text or binary.
   *
   * @throws PythonException if it is malformed, with the line and column
   */
  public static Signature read(Python py, Path file) {
    return fromPython(
        (List<?>) ModelLink.ask(py, "read_signature", file.toAbsolutePath().toString()));
  }

  static Signature fromPython(List<?> lists) {
    return new Signature(specs(lists.get(0), Feed::new), specs(lists.get(1), Fetch::new));
  }

  List<?> toPython() {
    return List.of(
        feeds.stream().map(f -> row(f.id(), f.name(), f.shape(), f.type())).toList(),
        fetches.stream().map(f -> row(f.id(), f.name(), f.shape(), f.type())).toList());
  }

  private static List<Object> row(TensorId id, String name, Optional<?> shape, Optional<?> type) {
    return Arrays.asList(
        id.nodeName(), id.outputIndex(), name, shape.orElse(null), type.orElse(null));
  }

  private static <T> List<T> specs(Object rows, SpecConstructor<T> constructor) {
    return ((List<?>) rows).stream().map(row -> spec((List<?>) row, constructor)).toList();
  }

  private static <T> T spec(List<?> row, SpecConstructor<T> constructor) {
    Optional<List<?>> sizes = Optional.ofNullable((List<?>) row.get(3));
    return constructor.create(
        new TensorId((String) row.get(0), (Long) row.get(1)),
        (String) row.get(2),
        sizes.map(list -> list.stream().map(Long.class::cast).toList()),
        Optional.ofNullable((String) row.get(4)));
  }

  private interface SpecConstructor<T> {
    T create(TensorId id, String name, Optional<List<Long>> shape, Optional<String> type);
  }
}
