package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.packcall.Checks.fails;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** NNEF graphs whose operators are written in Java. */
class RegistryConformance {
  private final Python py = Hosts.python();
  private final Registry acme = new Registry(py, "acme");
  @TempDir Path folder;

  @AfterEach
  void withdraw() {
    acme.close();
  }

  private Model load(String body) throws IOException {
    return load(py, ModelSource.of(folder), body);
  }

  private Model load(Python py, ModelSource source, String body) throws IOException {
    Files.writeString(
        folder.resolve("graph.nnef"),
        "version 1.0; extension tract_registry acme;"
            + " graph g(x) -> (y) { x = external(shape = [2, 2]); "
            + body
            + " }");
    return Model.load(py, source);
  }

  private static NDArray run(Model model) {
    return model.run(Map.of("x", NDArray.of(new float[] {1, 2, 3, 4}, 2, 2))).get("y");
  }

  private void assertGives(String body, float... expected) throws IOException {
    try (Model model = load(body)) {
      assertArrayEquals(expected, run(model).asFloatArray());
    }
  }

  @Test
  void kernelsSeeBroadcastAndTransposedOperandsInRowOrder() throws IOException {
    acme.registerBinary("minus", RegistryConformance::minus)
        .registerUnitElementWise("same", x -> x);
    assertGives("y = minus(same(transpose(x, axes = [1, 0])), [10, 20]);", -9, -7, -18, -16);
  }

  @Test
  void theFlippedFormServesAConstantOnTheLeft() throws IOException {
    List<String> calls = new CopyOnWriteArrayList<>();
    acme.registerBinaryWithFlipped(
        "minus",
        (x, y) -> calls.add("plain") ? minus(x, y) : null,
        (y, x) -> calls.add("flipped") ? minus(x, y) : null);
    assertGives("y = minus(minus(10.0, x), 1.0);", 8, 7, 6, 5);
    assertEquals(List.of("flipped", "plain"), calls);
  }

  @Test
  void fragmentsCallJavaOperatorsAndConstantsAreFolded() throws IOException {
    acme.registerBinary("minus", RegistryConformance::minus)
        .registerFragment(
            "fragment gap(a: tensor<scalar>, b: tensor<scalar>) -> (y: tensor<scalar>)"
                + " { y = abs(minus(a, b)); }");
    assertGives("y = gap(x, gap(1.0, 4.0));", 2, 1, 0, 1);
  }

  @Test
  void aPrimitiveGetsItsArgumentsAndDeclaresItsResult() throws IOException {
    acme.registerPrimitive(
        "count_above",
        "x: tensor<scalar>, limits: scalar[], extra: integer = 100",
        a -> {
          float[] values = a[0].asNDArray().asFloatArray();
          return a[1].asList().stream()
              .mapToLong(
                  limit ->
                      a[2].asLong()
                          + IntStream.range(0, values.length)
                              .filter(i -> values[i] > (Double) limit)
                              .count())
              .toArray();
        },
        a -> new long[] {a[1].asList().size()},
        new TVMType("int64"));
    try (Model model = load("y = count_above(x, limits = [0, 2.5, 9]);")) {
      assertArrayEquals(new long[] {104, 102, 100}, run(model).asLongArray());
    }
  }

  @Test
  void manyThreadsShareTheModel() throws IOException {
    acme.registerBinary("minus", RegistryConformance::minus);
    try (Model model = load("y = minus(x, 1.0);")) {
      IntStream.range(0, 100)
          .parallel()
          .forEach(i -> assertArrayEquals(new float[] {0, 1, 2, 3}, run(model).asFloatArray()));
    }
  }

  @Test
  void aKernelsExceptionReachesTheCaller() throws IOException {
    ArithmeticException failure = new ArithmeticException("no rate");
    acme.registerUnitElementWise(
        "fail",
        x -> {
          throw failure;
        });
    try (Model model = load("y = fail(x);")) {
      assertSame(failure, assertThrows(ArithmeticException.class, () -> run(model)));
    }
  }

  @Test
  void aResultOfTheWrongShapeIsNamed() throws IOException {
    acme.registerUnitElementWise("flat", x -> NDArray.of(x.asFloatArray()));
    try (Model model = load("y = flat(x);")) {
      fails(PythonException.class, () -> run(model), "'flat': the kernel returned float32[4]");
    }
  }

  @Test
  void mistakesAreRefusedAtOnceAndLeaveTheRegistryUsable() throws IOException {
    acme.registerBinary("minus", RegistryConformance::minus);
    fails(
        IllegalArgumentException.class,
        () -> acme.registerBinary("minus", (x, y) -> x),
        "already has an operator");
    fails(
        IllegalArgumentException.class,
        () -> acme.registerPrimitive("p", "x: float", a -> a[0]),
        "line 1, column 4");
    fails(IllegalArgumentException.class, () -> new Registry(py, "acme"), "already published");
    fails(
        IllegalArgumentException.class, () -> new Registry(py, "my-ops"), "cannot name a registry");
    assertGives("y = minus(x, x);", 0, 0, 0, 0);
  }

  @Test
  void aClosedRegistryIsNoLongerFound() {
    acme.close();
    fails(PythonException.class, () -> load("y = x;"), "unknown registry 'acme'");
    assertThrows(IllegalStateException.class, () -> acme.registerUnitElementWise("f", x -> x));
  }

  @Test
  void aSignatureFetchesTheResultOfAJavaOperator() throws IOException {
    acme.registerBinary("minus", RegistryConformance::minus);
    Path signature =
        Files.writeString(
            folder.resolve("signature.pbtxt"),
            "feed { id { node_name: 'x' } } fetch { id { node_name: 'inner' } name: 'y' }");
    ModelSource source = ModelSource.of(folder).signature(signature);
    try (Model model = load(py, source, "inner = minus(x, 1.0); y = neg(inner);")) {
      assertArrayEquals(new float[] {0, 1, 2, 3}, run(model).asFloatArray());
    }
  }

  @Test
  void aReplacementWorkerFindsTheOperators() throws IOException {
    assumeTrue(Hosts.isWorkers(), "only workers are replaced");
    try (Python pool = Hosts.builder().start();
        Registry own = new Registry(pool, "acme")) {
      own.registerBinary("minus", RegistryConformance::minus);
      try (Model model = load(pool, ModelSource.of(folder), "y = minus(x, minus(3.0, 2.0));")) {
        assertThrows(WorkerDiedException.class, () -> pool.function("os", "_exit").call(1));
        assertArrayEquals(new float[] {0, 1, 2, 3}, run(model).asFloatArray());
      }
    }
  }

  private static NDArray minus(NDArray x, NDArray y) {
    float[] result = x.asFloatArray();
    float[] subtrahends = y.asFloatArray();
    for (int i = 0; i < result.length; i++) {
      result[i] -= subtrahends[i];
    }
    return NDArray.of(result, x.shape());
  }
}
