import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;

/** Tensors in shared memory. */
public final class Tensors {
  private static float[] repeated(int length, float value) {
    float[] values = new float[length];
    Arrays.fill(values, value);
    return values;
  }

  public static void largeOnesCrossBothWays() {
    try (Python py = Scenario.pool(1).start()) {
      for (int length : new int[] {0, 1, 150_000, 3_000_000}) {
        try (NDArray source = Scenario.subject(py, "filled").call(length, 2).asNDArray();
            NDArray copied = NDArray.of(new float[length]);
            NDArray shared = py.empty(length)) {
          Scenario.subject(py, "double_into").call(source, copied);
          Scenario.subject(py, "double_into").call(copied, shared);
          Scenario.subject(py, "double_into").call(copied, copied);
          Scenario.equal(repeated(length, 8), copied.asFloatArray());
          Scenario.equal(repeated(length, 8), shared.asFloatArray());
        }
      }
    }
  }

  public static void emptyIsSharedAndItsFileGoesWithIt() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      long before = Scenario.sharedFiles();
      NDArray shared = py.empty(4);
      Scenario.subject(py, "keep").call(shared);
      shared.copyFrom(repeated(4, 5));
      Scenario.equal(5.0, Scenario.subject(py, "first_kept").call().asDouble());
      NDArray view = Scenario.subject(py, "echo").call(shared).asNDArray();
      shared.release();
      py.reload();
      Scenario.equal(repeated(4, 5), view.asFloatArray());
      view.release();
      Scenario.eventually("the file's removal", () -> Scenario.sharedFiles() == before);
    }
  }

  public static void aBlockIsUsedAgainOnlyWhenPythonHasLetGo() throws Exception {
    try (Python py = Scenario.pool(1).start()) {
      Scenario.subject(py, "keep").call(NDArray.of(repeated(150_000, 1)));
      NDArray echoed =
          Scenario.subject(py, "echo").call(NDArray.of(repeated(150_000, 2))).asNDArray();
      long before = Scenario.sharedFiles();
      try (NDArray other = NDArray.of(repeated(150_000, 3))) {
        for (int i = 0; i < 200; i++) {
          Scenario.subject(py, "echo").call(other).release();
        }
      }
      Scenario.check(Scenario.sharedFiles() <= before + 3, "blocks are not reused");
      Scenario.equal(1.0, Scenario.subject(py, "first_kept").call().asDouble());
      Scenario.equal(repeated(150_000, 2), echoed.asFloatArray());
    }
  }

  public static void aResultOutlivesItsWorkerAndABufferItsPool() throws Exception {
    FloatBuffer early;
    FloatBuffer late;
    try (Python py = Scenario.pool(1).start()) {
      Function filled = Scenario.subject(py, "filled");
      try (NDArray released = filled.call(1000, 1).asNDArray()) {
        early = released.buffer().asFloatBuffer();
      }
      System.gc();
      for (int i = 0; i < 20; i++) {
        filled.call(1000, 9).release();
      }
      NDArray huge = filled.call(20_000_000, 2).asNDArray();
      py.reload();
      Scenario.eventually(
          "the old worker's end", () -> ProcessHandle.current().children().count() == 1);
      late = huge.buffer().asFloatBuffer();
      NDArray orphan = filled.call(3, 3).asNDArray();
      Scenario.kill(py.health().pids().get(0));
      Scenario.subject(py, "double_into").call(orphan, orphan);
      Scenario.equal(repeated(3, 6), orphan.asFloatArray());
    }
    System.gc();
    Scenario.equal(List.of(1f, 2f), List.of(early.get(999), late.get(19_999_999)));
  }
}
