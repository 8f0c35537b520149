package example;

import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;

/** Scores the lines of id and amount in each file that arrives: {@code ScoreJob INPUT OUTPUT}. */
public final class ScoreJob {
  private static final int BATCH_SIZE = 500;

  /** A row of the frame that Python gets. */
  public record Payment(long id, double amount) {
    static Payment parse(String line) {
      String[] fields = line.split(",", 2);
      return new Payment(Long.parseLong(fields[0]), Double.parseDouble(fields[1]));
    }
  }

  /** A row of the frame that Python returns. */
  public record Score(long id, double score) {}

  /** scoring.py; each list crosses as one table. */
  interface Scoring {
    List<Score> risk(List<Payment> payments);
  }

  private ScoreJob() {}

  /** Runs on the cluster that it is submitted to. */
  public static void main(String[] args) throws Exception {
    run(StreamExecutionEnvironment.getExecutionEnvironment(), args);
  }

  static void run(StreamExecutionEnvironment flink, String[] args) throws Exception {
    if (args.length != 2) {
      throw new IllegalArgumentException("give two folders: INPUT OUTPUT");
    }
    FileSource<String> lines =
        FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(args[0]))
            .monitorContinuously(Duration.ofSeconds(1))
            .build();
    FileSink<String> files =
        FileSink.forRowFormat(new Path(args[1]), new SimpleStringEncoder<String>())
            .withBucketAssigner(new BasePathBucketAssigner<>())
            .withRollingPolicy(OnCheckpointRollingPolicy.build())
            .build();
    flink
        .enableCheckpointing(1000)
        .fromSource(lines, WatermarkStrategy.noWatermarks(), "payments")
        .map(Payment::parse)
        .transform(
            "risk",
            Types.POJO(Score.class),
            new PythonBatches<>("scoring", Scoring.class, BATCH_SIZE, Scoring::risk))
        .map(scored -> scored.id() + "," + scored.score())
        .sinkTo(files);
    flink.execute("score");
  }
}
