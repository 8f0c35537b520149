package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntConsumer;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** Model and BatchedFunction. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ModelConformance {
  private static final String HELPERS =
      """
      import os, time
      import numpy as np

      def save_scaler(path, factor):
          import onnx
          onnx.save(onnx.parser.parse_model(f'''<ir_version: 8, opset_import: ["": 17]>
              g (float[batch, 2] x) => (float[batch, 2] y) {{
                  factor = Constant <value = float {{{factor}}}> ()
                  negated = Neg(x)
                  y = Mul(x, factor)
              }}'''), path)

      def shout(texts: list[str]):
          return np.array([text.upper() for text in texts])

      def invert(numbers):
          time.sleep(0.02)
          return [1 / number for number in numbers]
      """;
  private static final Map<String, NDArray> FEEDS = feeds(1);

  private static Map<String, NDArray> feeds(float first) {
    return Map.of("x", NDArray.of(new float[] {first, 2}, 1, 2));
  }

  private static void onThreads(int count, IntConsumer work) throws Exception {
    ExecutorService threads = Executors.newFixedThreadPool(count);
    try {
      List<Future<?>> running = new ArrayList<>();
      for (int i = 0; i < count; i++) {
        int number = i;
        running.add(threads.submit(() -> work.accept(number)));
      }
      for (Future<?> each : running) {
        each.get();
      }
    } finally {
      threads.shutdownNow();
    }
  }

  Python py;
  Path folder;

  @BeforeAll
  void start(@TempDir Path temporary) throws Exception {
    folder = temporary;
    Files.writeString(folder.resolve("model_helpers.py"), HELPERS);
    Python.Builder builder = Hosts.builder().path(folder);
    py = (Hosts.isWorkers() ? builder.workers(2).callsPerWorker(4) : builder).start();
  }

  @AfterAll
  void stop() {
    py.close();
  }

  Path scaler(int factor) {
    Path file = folder.resolve("times" + factor + ".onnx");
    py.function("model_helpers", "save_scaler").call(file.toString(), factor).close();
    return file;
  }

  @Test
  void runsAndShowsItsSignatureAsRecords() {
    try (Model model = Model.load(py, scaler(3))) {
      model.warmUp();
      assertArrayEquals(new float[] {3, 6}, model.run(FEEDS).get("y").asFloatArray());
      Optional<List<Long>> shape = Optional.of(List.of(-1L, 2L));
      assertEquals(
          new Signature(
              List.of(new Feed(new TensorId("x", 0), "x", shape, Optional.of("float32"))),
              List.of(new Fetch(new TensorId("y", 0), "y", shape, Optional.of("float32")))),
          model.signature());
      assertEquals(1, model.stats().calls());
    }
  }

  @Test
  void takesASignatureAsAFileOrARecord() throws Exception {
    Path file = folder.resolve("inner.pbtxt");
    Files.writeString(file, "fetch { id { node_name: 'negated' } name: 'minus' }");
    Signature signature = new Signature(List.of(), List.of(Fetch.of("negated", "minus")));
    assertEquals(signature, Signature.read(py, file));
    try (Model fromFile = Model.load(py, scaler(3), file);
        Model fromRecord = Model.load(py, ModelSource.of(scaler(3)).signature(signature))) {
      assertArrayEquals(new float[] {-1, -2}, fromFile.run(FEEDS).get("minus").asFloatArray());
      assertEquals(fromFile.signature(), fromRecord.signature());
    }
  }

  @Test
  void badInputNamesTheTensorAndTheNextCallWorks() {
    try (Model model = Model.load(py, scaler(3))) {
      Map<String, NDArray> integers = Map.of("x", NDArray.of(new int[2], 1, 2));
      PythonException wrong = assertThrows(PythonException.class, () -> model.run(integers));
      assertEquals("packcall.models.TensorError", wrong.pythonType());
      assertTrue(wrong.getMessage().contains("feed 'x': expected type float32, got int32"));
      assertEquals(3, model.run(FEEDS).get("y").asFloatArray()[0]);
    }
    Path absent = folder.resolve("absent.onnx");
    assertEquals(
        "FileNotFoundError",
        assertThrows(PythonException.class, () -> Model.load(py, absent)).pythonType());
  }

  @Test
  void stringsGoThroughCall() {
    try (Model model = Model.load(py, "model_helpers:shout")) {
      assertEquals(Map.of("output", List.of("AB")), model.call(Map.of("texts", List.of("ab"))));
    }
  }

  @Test
  void isRegisteredUntilClosed() {
    Model model = Model.load(py, scaler(3));
    model.register("test.scale");
    try (TVMValue result = py.getFunction("test.scale").call(FEEDS.get("x"))) {
      assertArrayEquals(new float[] {3, 6}, result.asNDArray().asFloatArray());
    }
    try (Model other = Model.load(py, scaler(3))) {
      assertThrows(PythonException.class, () -> other.register("test.scale"));
    }
    model.close();
    model.close();
    assertNull(py.getFunction("test.scale"));
    assertThrows(IllegalStateException.class, () -> model.run(FEEDS));
  }

  @Test
  void setUpThatUsesAModelStillReplaysOnceTheModelHasChanged() throws Exception {
    Path first = scaler(5);
    try (Python own = Hosts.builder().start();
        Model model = Model.load(own, first)) {
      model.register("replayed.model");
      own.exec("import packcall; kept = packcall.Function.require('replayed.model')");
      model.warmUp();
      model.replace(scaler(7));
      Files.delete(first);
      if (Hosts.isWorkers()) {
        own.reload();
      }
      Object y = own.function("__main__", "kept").call(FEEDS).asMap().get("y");
      assertEquals(7, ((NDArray) y).asFloatArray()[0]);
    }
  }

  @Test
  void isReplacedUnderLoadWithoutAFailedCall() throws Exception {
    List<Path> versions = List.of(scaler(2), scaler(3));
    Path broken = Files.writeString(folder.resolve("broken.onnx"), "not a model");
    AtomicBoolean done = new AtomicBoolean();
    try (Model model = Model.load(py, ModelSource.of(versions.get(1)), Batching.defaults())) {
      onThreads(
          5,
          number -> {
            while (number > 0 && !done.get()) {
              float factor = model.run(feeds(number)).get("y").asFloatArray()[0] / number;
              assertTrue(factor == 2 || factor == 3);
            }
            try {
              for (int i = 0; number == 0 && i < 6; i++) {
                model.replace(versions.get(i % 2));
                assertThrows(PythonException.class, () -> model.replace(broken));
                assertEquals(2 + i % 2, model.run(FEEDS).get("y").asFloatArray()[0]);
              }
            } finally {
              done.set(true);
            }
          });
      assertEquals(0, model.stats().failures());
    }
  }

  @Test
  void loadsFromAJarAndLeavesNoCopy() throws Exception {
    Path jar = folder.resolve("app.jar");
    String classFile = Neighbour.class.getName().replace('.', '/') + ".class";
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new JarEntry("my models/packed.onnx"));
      Files.copy(scaler(5), out);
      out.putNextEntry(new JarEntry(classFile));
      Neighbour.class.getResourceAsStream("/" + classFile).transferTo(out);
    }
    try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null)) {
      Class<?> inJar = loader.loadClass(Neighbour.class.getName());
      assertThrows(IllegalArgumentException.class, () -> ModelSource.resource(inJar, "absent"));
      try (Model model = Model.load(py, ModelSource.resource(inJar, "/my models/packed.onnx"))) {
        assertEquals(5, model.run(FEEDS).get("y").asFloatArray()[0]);
        assertTrue(hasCopy());
      }
    }
    assertFalse(hasCopy());
  }

  private boolean hasCopy() throws Exception {
    try (Stream<Path> all = Files.list(Path.of(System.getProperty("java.io.tmpdir")))) {
      return all.anyMatch(path -> Files.exists(path.resolve("packed.onnx")));
    }
  }

  @Test
  void loadsAHuggingFaceNameWithProgress() {
    List<Long> missing = new CopyOnWriteArrayList<>();
    ModelSource source =
        ModelSource.of("Xenova/all-MiniLM-L6-v2")
            .option("threads", 1)
            .progress((done, total) -> missing.add(total - done));
    try (Model model = Model.load(py, source)) {
      assertEquals("last_hidden_state", model.signature().fetches().get(0).name());
    }
    assertTrue(missing.get(0) > 80_000_000);
    assertEquals(0, missing.get(missing.size() - 1));
  }

  @Test
  void batchesAnyFunctionAndOneBadCallFailsAlone() throws Exception {
    Batching batching = Batching.defaults().maxSize(4).maxWait(Duration.ofMillis(20));
    try (BatchedFunction invert = BatchedFunction.of(py, "model_helpers:invert", batching)) {
      onThreads(
          8,
          number -> {
            for (int i = 0; i < 5; i++) {
              if (number == 0) {
                assertThrows(PythonException.class, () -> invert.call(List.of(0)));
              } else {
                try (TVMValue result = invert.call(List.of(number))) {
                  assertEquals(List.of(1.0 / number), result.asList());
                }
              }
            }
          });
      BatchStats stats = invert.stats();
      assertEquals(List.of(40L, 5L, 0L), List.of(stats.calls(), stats.failures(), stats.queued()));
      assertTrue(stats.meanBatchSize() > 1);
      assertTrue(stats.batchSizes().keySet().stream().allMatch(size -> size <= 4));
      assertTrue(20 <= stats.p50Millis() && stats.p50Millis() <= stats.p99Millis());
    }
  }

  @Test
  void batchesAJavaCallback() {
    Function.Callback lengths =
        args -> args[0].asList().stream().map(text -> text.toString().length()).toList();
    try (Function function = Function.convertFunc(lengths);
        BatchedFunction batched = BatchedFunction.of(py, function, Batching.defaults());
        TVMValue result = batched.call(List.of("a", "bcd"))) {
      assertEquals(List.of(1L, 3L), result.asList());
      assertEquals(Map.of(1, 1L), batched.stats().batchSizes());
    }
  }

  @Test
  void leavesNoHandleBehind() {
    int before = py.liveHandles();
    try (Model model = Model.load(py, scaler(2))) {
      model.replace(scaler(3));
      model.warmUp(FEEDS);
      assertEquals(3, model.run(FEEDS).get("y").asFloatArray()[0]);
      assertEquals(1, model.stats().calls());
    }
    assertEquals(before, py.liveHandles());
  }

  @EnabledIfSystemProperty(named = "packcall.host", matches = "workers")
  @Test
  void aNewWorkerLoadsTheLatestVersionOnly() throws Exception {
    Path signature = folder.resolve("renamed.pbtxt");
    Files.writeString(signature, "fetch { id { node_name: 'y' } name: 'product' }");
    Path first = scaler(6);
    try (Model model = Model.load(py, first, signature)) {
      model.register("test.survivor");
      py.exec("unrelated = 1");
      model.replace(scaler(7));
      Files.delete(first);
      Files.delete(signature);
      assertThrows(WorkerDiedException.class, () -> py.function("os", "_exit").call(1));
      py.reload();
      assertEquals(7, model.run(FEEDS).get("product").asFloatArray()[0]);
      try (TVMValue result = py.getFunction("test.survivor").call(FEEDS.get("x"))) {
        assertEquals(7, result.asNDArray().asFloatArray()[0]);
      }
    }
  }

  /** Goes into a jar, to find resources from. */
  static final class Neighbour {}
}
