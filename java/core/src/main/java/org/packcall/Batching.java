package org.packcall;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * How concurrent calls are merged. Immutable: each setter returns a changed copy, or throws {@link
 * IllegalArgumentException}. On a worker pool, calls merge only up to {@code callsPerWorker}.
 */
public final class Batching {
  private static final Batching DEFAULTS = new Batching(Map.of());

  /** Only what was set, by its Python name, so that the defaults live in one place. */
  final Map<String, Object> settings;

  private Batching(Map<String, Object> settings) {
    this.settings = settings;
  }

  /** Up to 32 rows a batch, 5 ms of waiting and 1,024 queued calls, with no padding. */
  public static Batching defaults() {
    return DEFAULTS;
  }

  /** The most rows in a batch. A call with more runs alone. */
  public Batching maxSize(int rows) {
    require(rows >= 1, "maxSize(" + rows + "): give 1 or more");
    return with("max_size", rows);
  }

  /** The longest that a batch is held back for more callers. A lone caller is never held. */
  public Batching maxWait(Duration wait) {
    require(!wait.isNegative(), "maxWait(" + wait + "): give zero or more");
    return with("max_wait", wait.getSeconds() + wait.getNano() / 1e9);
  }

  /** The most calls that may wait. One more fails with Python's {@code QueueFullError}. */
  public Batching maxQueue(int calls) {
    require(calls >= 1, "maxQueue(" + calls + "): give 1 or more");
    return with("max_queue", calls);
  }

  /** Also merges arrays of similar length, by padding their axis 1 with {@code value}. */
  public Batching pad(Number value) {
    return with("pad", Objects.requireNonNull(value, "value"));
  }

  /** Pads only the named feeds, each with its own value. */
  public Batching pad(Map<String, ? extends Number> values) {
    return with("pad", Map.copyOf(values));
  }

  /** How many times longer than the shortest call the longest of a padded batch may be: 1.25. */
  public Batching padRatio(double ratio) {
    require(ratio > 1, "padRatio(" + ratio + "): give more than 1");
    return with("pad_ratio", ratio);
  }

  /**
   * Declares that every array, among arguments and results, has one entry for each row on this
   * axis. By default it is the first, provided that a model's declared dimensions agree.
   */
  public Batching axis(int axis) {
    require(axis >= 0, "axis(" + axis + "): give 0 or more");
    return with("axis", axis);
  }

  /**
   * Declares the axis of the rows for each named feed and fetch. A function's arguments are named
   * "0", "1" and so on, and its results "output", "output:1" and so on.
   */
  public Batching axis(Map<String, Integer> axes) {
    require(axes.values().stream().allMatch(a -> a >= 0), "axis(" + axes + "): give 0 or more");
    return with("axis", Map.copyOf(axes));
  }

  /**
   * Whether the first batches, and a few later ones, are compared with lone runs, as they are by
   * default. Turn it off for a function that is random by design, or must not see a row again.
   */
  public Batching verify(boolean verify) {
    return with("verify", verify);
  }

  @Override
  public String toString() {
    return "Batching" + settings;
  }

  private Batching with(String name, Object value) {
    Map<String, Object> changed = new HashMap<>(settings);
    changed.put(name, value);
    return new Batching(changed);
  }

  private static void require(boolean condition, String message) {
    if (!condition) {
      throw new IllegalArgumentException(message);
    }
  }
}
