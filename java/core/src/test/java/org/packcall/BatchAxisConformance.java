package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Batching a model whose rows are not on the first axis. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class BatchAxisConformance {
  private static final String HELPERS =
      """
      def save(path):
          import onnx
          onnx.save(onnx.parser.parse_model('''<ir_version: 8, opset_import: ["": 17]>
              g (float[n, t] x) => (float[t, n] y) { y = Transpose(x) }'''), path)

      def totals(steps):
          return steps.sum(axis=0)
      """;

  @Test
  void isRefusedUntilTheAxisIsDeclared(@TempDir Path folder) throws Exception {
    Files.writeString(folder.resolve("axis_helpers.py"), HELPERS);
    try (Python py = Hosts.builder().path(folder).start()) {
      Path file = folder.resolve("swap.onnx");
      py.function("axis_helpers", "save").call(file.toString()).close();
      ModelSource swap = ModelSource.of(file);
      Batching batching = Batching.defaults();
      String refusal =
          assertThrows(PythonException.class, () -> Model.load(py, swap, batching)).getMessage();
      assertTrue(refusal.contains("Batching.axis(Map.of(\"x\", 0, \"y\", 1))"), refusal);

      NDArray x = NDArray.of(new float[] {1, 2, 3}, 1, 3);
      try (Model model = Model.load(py, swap, batching.axis(Map.of("x", 0, "y", 1)))) {
        assertArrayEquals(new long[] {3, 1}, model.run(Map.of("x", x)).get("y").shape());
      }
      Batching timeFirst = batching.axis(Map.of("0", 1)).verify(false);
      try (BatchedFunction totals = BatchedFunction.of(py, "axis_helpers:totals", timeFirst);
          TVMValue result = totals.call(x)) {
        assertArrayEquals(new float[] {1, 2, 3}, result.asNDArray().asFloatArray());
      }
      assertThrows(IllegalArgumentException.class, () -> batching.axis(-1));
    }
  }
}
