import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Copies of tensors, among concurrent calls and forked children. */
public final class Sharing {
  private static final String SOURCE =
      """
      import multiprocessing, os, time
      import numpy as np
      def put_when_told(x, index, folder):
          open(f"{folder}/{index}", "w").close()
          while not os.path.exists(f"{folder}/go"):
              time.sleep(0.005)
          x[index] = index + 1
      def report_later(x):
          global parent_end, child
          parent_end, child_end = multiprocessing.Pipe()
          def report():
              child_end.recv()
              seen = x.tolist()
              x[:] = -1
              child_end.send(seen)
          child = multiprocessing.get_context("fork").Process(target=report)
          child.start()
      def reported():
          parent_end.send(None)
          seen = parent_end.recv()
          child.join()
          return seen
      def return_in_both():
          reader, writer = os.pipe()
          if (pid := os.fork()) == 0:
              os.read(reader, 1)
              return np.full(2, -1, np.int32)
          global finish
          finish = lambda: os.write(writer, b"!") and os.waitpid(pid, 0)[1]
          return np.full(2, 5, np.int32)
      kept = []
      """;

  private static Function main(Python py, String name) {
    return py.function("__main__", name);
  }

  public static void callsAndJavaWriteNeighbouringCellsAtOnce() throws Exception {
    for (Python.Builder pool : List.of(Scenario.pool(2), Scenario.pool(1).callsPerWorker(2))) {
      Path folder = Files.createTempDirectory(Path.of("."), "signals").toAbsolutePath();
      try (Python py = pool.start()) {
        py.exec(SOURCE);
        NDArray cells = NDArray.of(new byte[3]);
        Function put = main(py, "put_when_told");
        List<CompletableFuture<TVMValue>> calls =
            List.of(
                put.callAsync(cells, 0, folder.toString()),
                put.callAsync(cells, 2, folder.toString()));
        Scenario.eventually("both calls' start", () -> folder.toFile().list().length == 2);
        cells.buffer().put(1, (byte) 2);
        Files.createFile(folder.resolve("go"));
        calls.forEach(CompletableFuture::join);
        Scenario.equal(new byte[] {1, 2, 3}, cells.asByteArray());
      } finally {
        for (String name : folder.toFile().list()) {
          Files.delete(folder.resolve(name));
        }
        Files.delete(folder);
      }
    }
  }

  public static void aForkedChildHasItsOwnTensorsAsTheyWere() {
    try (Python py = Scenario.pool(1).start()) {
      py.exec(SOURCE);
      Function fresh = py.eval("lambda n: np.full(2, n, np.int32)").asFunction();
      NDArray shared = py.empty(new long[] {2}, new org.packcall.TVMType("int32"));
      for (NDArray given : List.of(NDArray.of(new int[2]), fresh.call(0).asNDArray(), shared)) {
        given.copyFrom(new int[] {1, 2});
        main(py, "report_later").call(given);
        given.release();
        NDArray later = NDArray.of(new int[] {8, 9});
        py.function("builtins", "len").call(later);
        NDArray result = fresh.call(7).asNDArray();
        Scenario.equal(List.of(1L, 2L), main(py, "reported").call().asList());
        Scenario.equal(new int[] {8, 9}, later.asIntArray());
        Scenario.equal(new int[] {7, 7}, result.asIntArray());
      }
    }
  }

  public static void aForkedChildThatReturnsLeavesItsParentsResultAlone() {
    try (Python py = Scenario.pool(1).start()) {
      py.exec(SOURCE);
      py.eval("np.zeros(2)").release(); // leaves a spare block
      NDArray result = main(py, "return_in_both").call().asNDArray();
      Scenario.equal(0L, py.eval("finish()").asLong());
      Scenario.equal(new int[] {5, 5}, result.asIntArray());
    }
  }

  public static void keepingTooMuchIsReportedOnce() throws Exception {
    List<String> warnings = new CopyOnWriteArrayList<>();
    Logger logger = Logger.getLogger("org.packcall");
    logger.setFilter(record -> !warnings.add(record.getMessage()));
    try (Python py = Scenario.pool(1).start()) {
      py.exec(SOURCE);
      Function keep = py.eval("kept.append").asFunction();
      NDArray large = NDArray.of(new byte[5 << 20]);
      ByteBuffer memory = large.buffer();
      for (int i = 0; i < 3; i++) {
        Scenario.subject(py, "echo").call(large).release();
        py.eval("1");
      }
      for (int i = 0; i < 100; i++) {
        keep.call((Object) new int[] {i}); // Java cannot see these again
      }
      Scenario.equal(List.of(), warnings);
      keep.call(large);
      py.eval("1");
      Scenario.eventually("the warning", () -> !warnings.isEmpty());
      memory.put(0, (byte) 1);
      Scenario.equal(0L, py.eval("int(kept[-1][0])").asLong());
      Scenario.check(warnings.size() == 1 && warnings.get(0).contains("Python.empty"), warnings);
    }
    logger.setFilter(null);
  }
}
