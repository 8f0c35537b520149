package org.packcall;

/** What a pool has counted since it started. */
record PoolCounts(long calls, long timeouts, long deaths, long restarts, long rejected) {}
