package bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * One contender's JVM. It takes one sample for each line on stdin, so that the runner can have
 * contenders take turns, which JMH's own forks cannot.
 */
public final class Sampler {
  private static final Set<String> WARM = new HashSet<>();

  private Sampler() {}

  /** A line of input, with tabs between the fields. */
  private record Request(String work, String form, int size, int threads, long millis) {
    static Request parse(String line) {
      String[] fields = line.split("\t");
      return new Request(
          fields[0],
          fields[1],
          Integer.parseInt(fields[2]),
          Integer.parseInt(fields[3]),
          Long.parseLong(fields[4]));
    }
  }

  /** Answers each request with "sample NUMBER", and exits at the first failure. */
  public static void main(String[] arguments) {
    int status = 0;
    try (var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      Bridge.open().close(); // Python starts on a thread that outlives JMH's
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        System.out.println("sample " + sample(Request.parse(line)));
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
      status = 1;
    }
    System.exit(status);
  }

  private static double sample(Request request) throws Exception {
    return switch (request.work()) {
      case "upcall" -> upcallNanos(request);
      case "idle" -> idleCpuNanos(request);
      case "p50", "p99" -> percentileNanos(request);
      case "cpu" -> cpuNanosPerCall(request);
      case "allocation" -> allocatedBytes(request);
      default -> callNanos(request);
    };
  }

  /** Throughput is summed over the threads, so this is the wall time for each finished call. */
  private static double callNanos(Request request) throws RunnerException {
    var options = options(request.work(), request).build();
    return 1e9 / new Runner(options).runSingle().getPrimaryResult().getScore();
  }

  /** The size is the pause between calls, in microseconds. All other threads call back to back. */
  private static long[] latencies(Request request) throws Exception {
    return new Latency(request.form(), request.size(), request.millis())
        .measure(request.threads() - 1);
  }

  /** Paced calls alone would leave the code uncompiled for minutes. */
  private static void warmUp(Request request) throws Exception {
    if (request.size() != 0 && WARM.add(request.form())) {
      new Latency(request.form(), 0, request.millis()).measure(0);
    }
  }

  private static double percentileNanos(Request request) throws Exception {
    warmUp(request);
    long[] times = latencies(request);
    return times[(int) (times.length * (request.work().equals("p50") ? 0.5 : 0.99))];
  }

  private static double cpuNanosPerCall(Request request) throws Exception {
    warmUp(request);
    long before = childCpuNanos() + cpuNanos(ProcessHandle.current());
    int calls = latencies(request).length;
    return (childCpuNanos() + cpuNanos(ProcessHandle.current()) - before) / (double) calls;
  }

  private static long cpuNanos(ProcessHandle process) {
    return process.info().totalCpuDuration().orElseThrow().toNanos();
  }

  private static double allocatedBytes(Request request) throws RunnerException {
    var options = options("add", request).addProfiler(GCProfiler.class).build();
    var results = new Runner(options).runSingle().getSecondaryResults();
    return results.get("gc.alloc.rate.norm").getScore();
  }

  private static ChainedOptionsBuilder options(String work, Request request) {
    return new OptionsBuilder()
        .include(work.equals("add") ? "Timed.longs" : "Timed.objects")
        .param("work", work)
        .param("form", request.form())
        .param("size", Integer.toString(request.size()))
        .threads(request.threads())
        .mode(Mode.Throughput)
        .timeUnit(TimeUnit.SECONDS)
        .forks(0)
        .warmupIterations(1)
        .warmupTime(TimeValue.milliseconds(15))
        .measurementIterations(1)
        .measurementTime(TimeValue.milliseconds(request.millis()))
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
  }

  private static double upcallNanos(Request request) throws ReflectiveOperationException {
    try (Bridge bridge = Bridge.open()) {
      return bridge.timeUpcalls(request.millis() / 1e3);
    }
  }

  /** The processor time that child processes use during a pause after a call. */
  private static double idleCpuNanos(Request request) throws Exception {
    try (Bridge bridge = Bridge.open()) {
      Work.requireEqual(3L, bridge.add(request.form()).applyAsLong(1, 2));
      long before = childCpuNanos();
      Thread.sleep(request.millis());
      return childCpuNanos() - before;
    }
  }

  private static long childCpuNanos() {
    return ProcessHandle.current()
        .descendants()
        .mapToLong(Sampler::cpuNanos)
        .reduce(Long::sum)
        .orElseThrow(() -> new IllegalStateException("there is no worker process to watch"));
  }
}
