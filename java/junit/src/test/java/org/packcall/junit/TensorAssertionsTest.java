package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.packcall.junit.Outcomes.assertMentions;
import static org.packcall.junit.TensorAssertions.assertAllClose;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.packcall.NDArray;
import org.packcall.Python;

@WithPython
@AllowLeaks
class TensorAssertionsTest {
  private static String difference(NDArray expected, NDArray actual) {
    return assertThrows(AssertionError.class, () -> assertAllClose(expected, actual)).getMessage();
  }

  private static NDArray doubles(double... values) {
    return NDArray.of(values);
  }

  @Test
  void listsTheWorstElementsFirst() {
    assertEquals(
        """
        2 of 4 elements differ in float32[2, 2] (relative tolerance 1.0E-5, absolute 1.0E-8); furthest out:
          [1, 0] expected 3.0 but was 5.0
          [0, 1] expected 2.0 but was 2.1\
        """,
        difference(
            NDArray.of(new float[] {1, 2, 3, 4}, 2, 2),
            NDArray.of(new float[] {1, 2.1f, 5, 4}, 2, 2)));
  }

  @Test
  void appliesBothTolerances() {
    assertAllClose(doubles(100, 0), doubles(100.0005, 1e-9));
    assertAllClose(doubles(100), doubles(101.5), 0.01, 0.5);
    assertThrows(
        AssertionError.class, () -> assertAllClose(doubles(100), doubles(101.6), 0.01, 0.5));
    assertThrows(
        IllegalArgumentException.class,
        () -> assertAllClose(doubles(1), doubles(1), Double.NaN, 0));
  }

  @ParameterizedTest
  @CsvSource({"NaN, 1", "1, NaN", "Infinity, 1", "1, Infinity", "Infinity, -Infinity"})
  void specialValuesMatchOnlyThemselves(double expected, double actual) {
    assertAllClose(doubles(expected), doubles(expected));
    assertMentions(
        difference(doubles(expected), doubles(actual)),
        "expected " + expected + " but was " + actual);
  }

  @Test
  void comparesShapeAndDtype() {
    assertEquals(
        "expected a float64[2] tensor, but got float64[1, 2]",
        difference(doubles(1, 2), NDArray.of(new double[] {1, 2}, 1, 2)));
    assertEquals(
        "expected a float64[1] tensor, but got int32[1]",
        difference(doubles(1), NDArray.of(new int[] {1})));
  }

  @ParameterizedTest
  @ValueSource(strings = {"bool", "int8", "uint8", "uint32", "int64", "uint64", "float16"})
  void readsEveryDtype(String dtype, Python python) {
    python.exec("import numpy");
    NDArray ones = python.eval("numpy.array([0, 1], '" + dtype + "')").asNDArray();
    NDArray zeros = python.eval("numpy.zeros(2, '" + dtype + "')").asNDArray();
    assertAllClose(ones, ones);
    assertMentions(difference(ones, zeros), "1 of 2", "[1] expected 1");
  }

  @Test
  void largeIntegersAreExact(Python python) {
    python.exec("import numpy");
    NDArray most = python.eval("numpy.array([2**64 - 1], 'uint64')").asNDArray();
    NDArray less = python.eval("numpy.array([2**64 - 2], 'uint64')").asNDArray();
    assertMentions(difference(most, less), "18446744073709551615 but was 18446744073709551614");
  }
}
