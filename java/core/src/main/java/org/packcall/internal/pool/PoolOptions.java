package org.packcall.internal.pool;

/** What a pool was built with. A limit of 0 is no limit. */
public record PoolOptions(
    int workers,
    int callsPerWorker,
    int maxQueue,
    long recycleAfterCalls,
    long recycleAfterBytes,
    long timeoutNanos,
    long startTimeoutNanos) {}
