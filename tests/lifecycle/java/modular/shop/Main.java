package shop;

import java.net.URI;
import java.nio.file.Path;
import java.util.function.IntUnaryOperator;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.packcall.NDArray;
import org.packcall.Python;

/** A named module that uses each of packcall's ways into an application's own classes. */
public final class Main {
  private record Item(String name, int count) {}

  private interface Till {
    Item doubled(Item item);

    int apply(IntUnaryOperator operator, int value);

    float[] negated(NDArray values);
  }

  private Main() {}

  public static void main(String[] args) throws Exception {
    boolean onWorkers = args[0].equals("workers");
    try (Python py = onWorkers ? Python.builder().workers(1).start() : Python.start();
        Recording recording = new Recording()) {
      recording.enable("org.packcall.Call");
      recording.start();
      py.exec(
          """
          def doubled(item): return {**item, 'count': 2 * item['count']}
          def apply(operator, value): return operator(value)
          def negated(values): return -values
          def host(uri): return str(uri.getHost())
          """);
      Till till = py.bind("__main__", Till.class);
      System.out.println(Python.class.getModule().getName());
      System.out.println(till.doubled(new Item("tea", 2)));
      System.out.println(till.apply(value -> value + 1, 41));
      System.out.println(till.negated(NDArray.of(new float[] {1.5f}))[0]);
      recording.dump(Path.of("calls.jfr"));
      System.out.println(RecordingFile.readAllEvents(Path.of("calls.jfr")).size() + " events");
      if (!onWorkers) {
        System.out.println(py.function("__main__", "host").call(URI.create("file://shop/tea")));
      }
    }
  }
}
