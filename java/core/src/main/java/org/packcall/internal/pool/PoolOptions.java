package org.packcall.internal.pool;

import java.util.List;
import java.util.Map;

/**
 * What a pool was built with. A limit of 0 is no limit.
 *
 * @param places for each worker, the environment variables that it and its successors get
 */
public record PoolOptions(
    List<Map<String, String>> places,
    int spares,
    int callsPerWorker,
    int maxQueue,
    long recycleAfterCalls,
    long recycleAfterBytes,
    long timeoutNanos,
    long graceNanos,
    long startTimeoutNanos) {
  int workers() {
    return places.size();
  }

  /** Those of a spare, which can take only a place that has the same. */
  Map<String, String> variables(int number) {
    return places.get(number % places.size());
  }
}
