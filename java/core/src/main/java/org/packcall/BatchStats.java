package org.packcall;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a {@link Model} or a {@link BatchedFunction} has done so far. Latencies are measured in
 * Python, include the wait for a batch, and cover each interpreter's last 4,096 successful calls.
 *
 * @param calls calls that have ended, in any way
 * @param failures calls that threw, not counting refused ones
 * @param refused calls that met a full queue
 * @param queued calls waiting for a batch now
 * @param batchSizes how many runs merged each number of calls; empty without batching
 * @param p50Millis the median latency
 * @param p90Millis the 90th percentile of latency
 * @param p99Millis the 99th percentile of latency
 * @param maxMillis the longest latency
 */
public record BatchStats(
    long calls,
    long failures,
    long refused,
    long queued,
    Map<Integer, Long> batchSizes,
    double p50Millis,
    double p90Millis,
    double p99Millis,
    double maxMillis) {

  /** Copies the batch sizes, in ascending order. */
  public BatchStats {
    batchSizes = Collections.unmodifiableMap(new TreeMap<>(batchSizes));
  }

  /** How often batching ran the function, retries of a failed batch included. */
  public long batches() {
    return batchSizes.values().stream().mapToLong(Long::longValue).sum();
  }

  /** The mean number of calls in a batch, or 0 before the first. */
  public double meanBatchSize() {
    double merged = batchSizes.entrySet().stream().mapToLong(e -> e.getKey() * e.getValue()).sum();
    return batchSizes.isEmpty() ? 0 : merged / batches();
  }

  static BatchStats fromPython(Map<?, ?> fields) {
    Map<Integer, Long> sizes = new TreeMap<>();
    ((Map<?, ?>) fields.get("batch_sizes"))
        .forEach((size, count) -> sizes.put(((Long) size).intValue(), (Long) count));
    return new BatchStats(
        (Long) fields.get("calls"),
        (Long) fields.get("failures"),
        (Long) fields.get("refused"),
        (Long) fields.get("queued"),
        sizes,
        (Double) fields.get("p50_ms"),
        (Double) fields.get("p90_ms"),
        (Double) fields.get("p99_ms"),
        (Double) fields.get("max_ms"));
  }
}
