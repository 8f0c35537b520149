import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URL;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import org.packcall.Function;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Prints a line for each sample: its row, its contender, and nanoseconds. */
public final class ServingBench {
  interface Scorer {
    float score(float[] row) throws Exception;
  }

  private static final Duration DEADLINE = Duration.ofSeconds(5);
  private static final int RUNS = 10_000;
  private static final float[] ROW = new float[32];

  private final String network;
  private final int warmUps;
  private final int samples;
  private float expected;

  private ServingBench(String network, boolean isQuick) {
    this.network = network;
    warmUps = isQuick ? 0 : 5;
    samples = isQuick ? 1 : 9;
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < ROW.length; i++) {
      ROW[i] = i / 32f;
    }
    ServingBench bench = new ServingBench(args[0], args[1].equals("quick"));
    bench.runs();
    bench.requests();
    System.exit(0);
  }

  private ModelSource source() {
    return ModelSource.of(Path.of(network)).option("threads", 1);
  }

  private void runs() throws Exception {
    OrtEnvironment runtime = OrtEnvironment.getEnvironment();
    try (Python py = Python.start();
        Model model = Model.load(py, source());
        var settings = new OrtSession.SessionOptions()) {
      settings.setIntraOpNumThreads(1);
      OrtSession session = runtime.createSession(network, settings);
      Map<String, Scorer> contenders = new LinkedHashMap<>();
      contenders.put(
          "ONNX Runtime, Java",
          row -> {
            try (var x =
                    OnnxTensor.createTensor(runtime, FloatBuffer.wrap(row), new long[] {1, 32});
                var result = session.run(Map.of("x", x))) {
              return ((OnnxTensor) result.get(0)).getFloatBuffer().get(0);
            }
          });
      contenders.put(
          "packcall",
          row -> {
            try (NDArray x = NDArray.of(row, 1, 32);
                NDArray y = model.run(Map.of("x", x)).get("y")) {
              return y.asFloatArray()[0];
            }
          });
      expected = contenders.get("ONNX Runtime, Java").score(ROW);
      for (int turn = -warmUps; turn < samples; turn++) {
        for (var each : contenders.entrySet()) {
          long[] times = new long[RUNS];
          for (int i = 0; i < RUNS; i++) {
            long start = System.nanoTime();
            float score = each.getValue().score(ROW);
            times[i] = System.nanoTime() - start;
            check(score);
          }
          reportRuns(turn, each.getKey(), times);
        }
        TVMValue times = py.function("network", "time_runs").call(network, ROW, RUNS);
        reportRuns(turn, "ONNX Runtime, Python", times.as(long[].class));
      }
    }
  }

  private static void reportRuns(int turn, String contender, long[] times) {
    Arrays.sort(times);
    report(turn, "run-p50", contender, times[times.length / 2]);
    report(turn, "run-p99", contender, times[times.length * 99 / 100]);
  }

  private void requests() throws Exception {
    Process sidecar =
        new ProcessBuilder(System.getProperty("packcall.python"), "-m", "network", network)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    URL url = URI.create("http://127.0.0.1:" + sidecar.inputReader().readLine() + "/score").toURL();
    try (Python one = Python.builder().workers(1).start();
        Python two = Python.builder().workers(2).start()) {
      Map<String, HttpLoad> services = new LinkedHashMap<>();
      services.put("packcall", new HttpLoad(scorerOn(one)));
      services.put("packcall, two workers", new HttpLoad(scorerOn(two)));
      services.put("HTTP sidecar", new HttpLoad(row -> ask(url, row)));
      for (int turn = -warmUps; turn < samples; turn++) {
        for (var each : services.entrySet()) {
          long[] times = each.getValue().run(ROW, this::check);
          report(turn, "http", each.getKey(), HttpLoad.NANOS / times.length);
          report(turn, "http-p99", each.getKey(), times[(int) (times.length * 0.99)]);
        }
      }
    } finally {
      sidecar.getOutputStream().close();
    }
  }

  private Scorer scorerOn(Python py) {
    Function timed = Model.load(py, source()).asFunction().withTimeout(DEADLINE);
    return row -> {
      try (NDArray x = NDArray.of(row, 1, 32);
          TVMValue y = timed.call(x)) {
        return y.asNDArray().asFloatArray()[0];
      }
    };
  }

  private static float ask(URL url, float[] row) throws Exception {
    var connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
    connection.setRequestMethod("PUT"); // before a POST the JDK may probe a kept connection
    connection.setReadTimeout((int) DEADLINE.toMillis());
    connection.setDoOutput(true);
    try (OutputStream request = connection.getOutputStream()) {
      request.write(HttpLoad.bytes(row));
    }
    try (var reply = connection.getInputStream()) {
      return ByteBuffer.wrap(reply.readNBytes(4)).order(ByteOrder.nativeOrder()).getFloat();
    }
  }

  private void check(double score) {
    if (Math.abs(score - expected) > 1e-3) {
      throw new AssertionError("expected " + expected + ", got " + score);
    }
  }

  private static void report(int turn, String row, String contender, long nanos) {
    if (turn >= 0) {
      System.out.println(row + "\t" + contender + "\t" + nanos);
    }
  }
}
