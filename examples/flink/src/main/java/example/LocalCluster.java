package example;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs ScoreJob as two tasks of a MiniCluster on loopback: {@code LocalCluster INPUT OUTPUT}. */
public final class LocalCluster {
  private static final String LOOPBACK = "127.0.0.1";

  private LocalCluster() {}

  /** Runs until it is stopped, or the job has failed four times. */
  public static void main(String[] args) throws Exception {
    Map<String, String> settings =
        Map.of(
            "jobmanager.bind-host", LOOPBACK,
            "jobmanager.rpc.address", LOOPBACK,
            "taskmanager.bind-host", LOOPBACK,
            "taskmanager.host", LOOPBACK,
            "rest.bind-address", LOOPBACK,
            "rest.address", LOOPBACK,
            "restart-strategy.type", "fixed-delay",
            "restart-strategy.fixed-delay.attempts", "3");
    ScoreJob.run(
        StreamExecutionEnvironment.createLocalEnvironment(2, Configuration.fromMap(settings)),
        args);
  }
}
