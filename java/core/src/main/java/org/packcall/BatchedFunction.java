package org.packcall;

import java.util.Objects;

/**
 * A function over lists or arrays, whose concurrent calls are merged. Safe from any thread.
 *
 * <p>The function returns a row for each row that it is given. It may run on several threads at
 * once, and again for the rows of a batch that failed or is {@linkplain Batching#verify verified}.
 */
public final class BatchedFunction implements AutoCloseable {
  private final ModelLink link;

  private BatchedFunction(ModelLink link) {
    this.link = link;
  }

  /** Batches the function {@code "module:attribute"}, in each worker of a pool. Close it after. */
  public static BatchedFunction of(Python py, String function, Batching batching) {
    Objects.requireNonNull(batching, "batching");
    return new BatchedFunction(new ModelLink(py, function, false, function, batching));
  }

  /**
   * Batches a Java callback, or a function found by name, which must stay unreleased until this is
   * closed.
   */
  public static BatchedFunction of(Python py, Function function, Batching batching) {
    Objects.requireNonNull(batching, "batching");
    return new BatchedFunction(new ModelLink(py, function.toString(), false, function, batching));
  }

  /**
   * Returns this call's rows of the result, which the caller releases.
   *
   * @throws PythonException if this call's own rows fail, or the queue is full
   * @throws IllegalStateException once closed
   */
  public TVMValue call(Object... args) {
    return link.call(args);
  }

  /** This as a packed function, to bind or pass on. It needs no release. */
  public Function asFunction() {
    return link.function();
  }

  /** The counts, batch sizes and latencies so far; on a pool, those of its live workers. */
  public BatchStats stats() {
    return link.stats();
  }

  /** Refuses new calls; those in progress finish. Closing again does nothing. */
  @Override
  public void close() {
    link.close();
  }
}
