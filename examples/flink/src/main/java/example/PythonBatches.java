package example;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.packcall.Python;

/**
 * Applies a Python module from the jar's folder {@code python} to a stream in batches, through
 * {@code transform}. No row waits past a checkpoint, so the operator has no state to restore.
 */
public final class PythonBatches<P, T, R> extends AbstractStreamOperator<R>
    implements OneInputStreamOperator<T, R> {
  private static final long serialVersionUID = 1;

  /** Turns one batch into as many results, in the same order. */
  public interface Step<P, T, R> extends Serializable {
    /** Flink runs it again for the rows since the last checkpoint after a failure. */
    List<R> apply(P python, List<T> batch);
  }

  private final String module;
  private final Class<P> api;
  private final int batchSize;
  private final Step<P, T, R> step;
  private transient Python python;
  private transient P bound;
  private transient List<StreamRecord<T>> waiting;

  /** Binds {@code module} to the interface {@code api} in each task. */
  public PythonBatches(String module, Class<P> api, int batchSize, Step<P, T, R> step) {
    if (batchSize < 1) {
      throw new IllegalArgumentException("the batch size is " + batchSize + "; give 1 or more");
    }
    this.module = module;
    this.api = api;
    this.batchSize = batchSize;
    this.step = step;
  }

  @Override
  public void open() throws Exception {
    super.open();
    waiting = new ArrayList<>();
    python = Python.builder().resources("python").start();
    bound = python.bind(module, api);
  }

  @Override
  public void processElement(StreamRecord<T> row) {
    waiting.add(row.copy(row.getValue())); // Flink may reuse the wrapper
    if (waiting.size() == batchSize) {
      flush();
    }
  }

  /** The source counts the waiting rows as read, and would not give them again. */
  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    flush();
  }

  /** Rows that a watermark overtook would be late. */
  @Override
  public void processWatermark(Watermark mark) throws Exception {
    flush();
    super.processWatermark(mark);
  }

  @Override
  public void finish() {
    flush();
  }

  @Override
  public void close() throws Exception {
    if (python != null) {
      python.close();
    }
    super.close();
  }

  private void flush() {
    if (waiting.isEmpty()) {
      return;
    }
    List<R> done = step.apply(bound, waiting.stream().map(StreamRecord::getValue).toList());
    if (done.size() != waiting.size()) {
      throw new IllegalStateException(
          waiting.size() + " rows gave " + done.size() + " results; return one for each row");
    }
    for (int i = 0; i < done.size(); i++) {
      output.collect(waiting.get(i).replace(done.get(i))); // with its row's timestamp
    }
    waiting.clear();
  }
}
