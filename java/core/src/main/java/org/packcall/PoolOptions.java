package org.packcall;

/** What a pool was built with. A limit of 0 is no limit. */
record PoolOptions(
    int workers,
    int callsPerWorker,
    int maxQueue,
    long recycleAfterCalls,
    long recycleAfterBytes,
    long timeoutNanos,
    long startTimeoutNanos) {}
