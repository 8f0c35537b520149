import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;
import org.packcall.BatchedFunction;
import org.packcall.Batching;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Memory follows use. test_hardship.py gives each of these its JVM options. */
public final class Footprint {
  private static final long OWN_PID = ProcessHandle.current().pid();

  private static AtomicInteger explicitCollections() {
    AtomicInteger count = new AtomicInteger();
    for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      ((NotificationEmitter) collector)
          .addNotificationListener(
              (note, unused) -> {
                var info =
                    GarbageCollectionNotificationInfo.from((CompositeData) note.getUserData());
                count.addAndGet(info.getGcCause().equals("System.gc()") ? 1 : 0);
              },
              null,
              null);
    }
    return count;
  }

  private static long peakMegabytes() throws Exception {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1")) >> 10;
  }

  public static void releasingEverythingNeedsNoFullCollection() throws Exception {
    AtomicInteger explicit = explicitCollections();
    try (Python py = Scenario.host().start()) {
      Function length = py.function("builtins", "len");
      Function filled = Scenario.subject(py, "filled");
      Random random = new Random(1);
      for (int i = 0; i < 600; i++) {
        try (NDArray varied = NDArray.empty(new long[] {1 + random.nextInt(1 << 20)});
            NDArray result = filled.call(200_000, i).asNDArray()) {
          varied.buffer().putFloat(0, 1);
          Scenario.equal(varied.size(), length.call(varied).asLong());
          Scenario.equal((float) i, result.buffer().getFloat(0));
        }
      }
      Scenario.equal(20L << 20, length.call((Object) new byte[20 << 20]).asLong());
      List<TVMValue> burst = new ArrayList<>();
      while (burst.size() < 100) {
        burst.add(filled.call(1 << 20, 1));
      }
      burst.forEach(TVMValue::release);
    }
    Scenario.check(peakMegabytes() < 1500, peakMegabytes() + " MB");
    System.gc(); // when this one has been heard of, so have all before it
    Scenario.eventually("the notification", () -> explicit.get() > 0);
    Scenario.equal(1, explicit.get());
  }

  public static void droppedTensorsAreFreedWithNoExplicitCollection() throws Exception {
    for (int i = 0; i < 400; i++) {
      NDArray.empty(new long[] {1 << 20});
    }
    boolean prompts = !"false".equals(System.getProperty("packcall.collect"));
    Scenario.check(peakMegabytes() < 900 == prompts, peakMegabytes() + " MB");
  }

  public static void aBurstLeavesNothingBehind() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Function filled = Scenario.subject(py, "filled");
      Function echo = Scenario.subject(py, "echo");
      long worker = py.health().pids().get(0);
      Path descriptors = Path.of("/proc/" + worker + "/fd");
      List<Long> before =
          List.of(Scenario.sharedFiles(), Scenario.mappings(OWN_PID), Scenario.mappings(worker));
      long open = Scenario.count(descriptors);
      List<TVMValue> burst = new ArrayList<>();
      for (int i = 0; i < 200; i++) {
        NDArray shared = py.empty(10);
        burst.addAll(List.of(filled.call(75_000, i), shared, echo.call(shared)));
      }
      Scenario.equal(open, Scenario.count(descriptors));
      burst.forEach(TVMValue::release);
      Scenario.eventually(
          "the return to " + before,
          () ->
              before.equals(
                  List.of(
                      Scenario.sharedFiles(),
                      Scenario.mappings(OWN_PID),
                      Scenario.mappings(worker))));
      for (int i = 0; i < 5000; i++) {
        try (NDArray result = filled.call(384, i).asNDArray()) {
          Scenario.equal((float) i, result.buffer().getFloat(0));
        }
      }
      Scenario.check(Scenario.mappings(OWN_PID) < 100, Scenario.mappings(OWN_PID));
    }
  }

  public static void whatWasRemovedOrClosedIsNotReplayed() throws Exception {
    try (Python py = Scenario.pool(2).start()) {
      BatchedFunction.of(py, "subject:echo", Batching.defaults()).close();
      py.exec(
          """
          import packcall._hosts.peer as peer
          steps, call_named = [], peer.Peer.call_named
          peer.Peer.call_named = lambda *a, **k: steps.append(a[1]) or call_named(*a, **k)
          """);
      for (int i = 0; i < 20; i++) {
        py.register("name" + i, args -> null);
        py.remove("name" + i);
        BatchedFunction.of(py, "subject:echo", Batching.defaults()).close();
      }
      Scenario.eventually(
          "a new worker with nothing to replay",
          () -> {
            py.reload();
            return py.eval("not {'register', 'remove', 'call'} & set(steps)").asBoolean();
          });
    }
  }
}
