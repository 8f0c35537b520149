package example;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.packcall.NDArray;
import org.packcall.Table;
import scala.Tuple2;

/** Scores CSV rows of id and amount: {@code ScoreJob INPUT OUTPUT [MODEL_FILE]}. */
public final class ScoreJob {
  private static final int BATCH_SIZE = 10_000;

  /** scoring.py. */
  interface Scoring {
    double[] score(Table payments);
  }

  private ScoreJob() {}

  /** Uses the shipped model if one is named, and otherwise the shipped scoring.py. */
  public static void main(String[] args) {
    if (args.length < 2 || args.length > 3) {
      throw new IllegalArgumentException("Usage: ScoreJob INPUT OUTPUT [MODEL_FILE]");
    }
    SparkSession spark = SparkSession.builder().appName("score").getOrCreate();
    try {
      Dataset<Row> amounts =
          spark
              .read()
              .option("header", true)
              .option("enforceSchema", false)
              .option("mode", "FAILFAST")
              .schema("id LONG, amount DOUBLE")
              .csv(args[0]);
      (args.length == 3 ? byModel(amounts, args[2]) : byFunction(amounts)).write().csv(args[1]);
    } finally {
      spark.stop();
    }
  }

  /** Turns (id, amount) into (id, score) with the function score of scoring.py. */
  public static Dataset<Row> byFunction(Dataset<Row> amounts) {
    return score(
        amounts,
        PythonBatches.ofModule(
            "scoring",
            Scoring.class,
            BATCH_SIZE,
            (python, batch) -> {
              try (Table payments = Table.builder().column("amount", amountsOf(batch)).build()) {
                return withIds(batch, python.score(payments));
              }
            }));
  }

  /** Does the same with a model that has the feed "amount" and the fetch "score". */
  public static Dataset<Row> byModel(Dataset<Row> amounts, String file) {
    return score(
        amounts,
        PythonBatches.ofModel(
            file,
            BATCH_SIZE,
            (model, batch) -> {
              try (NDArray input = NDArray.of(amountsOf(batch));
                  NDArray scores = model.run(Map.of("amount", input)).get("score")) {
                return withIds(batch, scores.asDoubleArray());
              }
            }));
  }

  private static Dataset<Row> score(
      Dataset<Row> amounts,
      MapPartitionsFunction<Tuple2<Long, Double>, Tuple2<Long, Double>> scorer) {
    Encoder<Tuple2<Long, Double>> pairs = Encoders.tuple(Encoders.LONG(), Encoders.DOUBLE());
    return amounts.as(pairs).mapPartitions(scorer, pairs).toDF("id", "score");
  }

  private static double[] amountsOf(List<Tuple2<Long, Double>> batch) {
    double[] amounts = new double[batch.size()];
    for (int i = 0; i < amounts.length; i++) {
      Double amount = batch.get(i)._2();
      amounts[i] = amount == null ? Double.NaN : amount;
    }
    return amounts;
  }

  private static List<Tuple2<Long, Double>> withIds(
      List<Tuple2<Long, Double>> batch, double[] scores) {
    List<Tuple2<Long, Double>> scored = new ArrayList<>(scores.length);
    for (int i = 0; i < scores.length; i++) {
      scored.add(new Tuple2<>(batch.get(i)._1(), scores[i]));
    }
    return scored;
  }
}
