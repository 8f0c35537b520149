package org.packcall.internal.core;

/** What a pool has counted since it started. */
public record PoolCounts(long calls, long timeouts, long deaths, long restarts, long rejected) {}
