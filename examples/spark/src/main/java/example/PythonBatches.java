package example;

import java.io.Serializable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.packcall.Model;
import org.packcall.Python;

/**
 * Applies Python to a Dataset in batches, through {@code mapPartitions}. Ship the code or the model
 * with {@code --files} or {@code addFile}. An executor starts Python and loads each model once.
 */
public final class PythonBatches {
  /** Turns one batch into as many results, with a module or a model. */
  public interface Step<P, T, R> extends Serializable {
    /** Runs on an executor; Spark may run it again for the same rows after a failure. */
    List<R> apply(P python, List<T> batch);
  }

  private static final Map<String, Model> MODELS = new HashMap<>();
  private static Python python;

  private PythonBatches() {}

  /** Binds the shipped {@code module} to the interface {@code api}. */
  public static <P, T, R> MapPartitionsFunction<T, R> ofModule(
      String module, Class<P> api, int batchSize, Step<P, T, R> step) {
    requirePositive(batchSize);
    return rows -> inBatches(rows, batchSize, step, python().bind(module, api));
  }

  /** Uses the model that was shipped under the name {@code file}. */
  public static <T, R> MapPartitionsFunction<T, R> ofModel(
      String file, int batchSize, Step<Model, T, R> step) {
    requirePositive(batchSize);
    return rows -> inBatches(rows, batchSize, step, model(file));
  }

  private static void requirePositive(int batchSize) {
    if (batchSize < 1) {
      throw new IllegalArgumentException("the batch size is " + batchSize + "; give 1 or more");
    }
  }

  private static synchronized Python python() {
    if (python == null) {
      var builder = Python.builder().path(Path.of(SparkFiles.getRootDirectory()));
      int workers = SparkEnv.get().conf().getInt("spark.packcall.workers", 0);
      python = (workers == 0 ? builder : builder.workers(workers)).start();
    }
    return python;
  }

  private static synchronized Model model(String file) {
    return MODELS.computeIfAbsent(file, f -> Model.load(python(), Path.of(SparkFiles.get(f))));
  }

  /** Holds one batch at a time, so that a partition need not fit in memory. */
  private static <P, T, R> Iterator<R> inBatches(
      Iterator<T> rows, int batchSize, Step<P, T, R> step, P python) {
    return new Iterator<>() {
      private Iterator<R> results = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        return results.hasNext() || rows.hasNext();
      }

      @Override
      public R next() {
        if (!results.hasNext() && rows.hasNext()) {
          results = nextBatch().iterator();
        }
        return results.next();
      }

      private List<R> nextBatch() {
        List<T> batch = new ArrayList<>();
        while (batch.size() < batchSize && rows.hasNext()) {
          batch.add(rows.next());
        }
        List<R> done = step.apply(python, batch);
        if (done.size() != batch.size()) {
          throw new IllegalStateException(
              batch.size() + " rows gave " + done.size() + " results; return one for each row");
        }
        return done;
      }
    };
  }
}
