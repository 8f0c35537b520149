package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.fail;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.packcall.NDArray;

/** Assertions on tensors. They need no interpreter. */
public final class TensorAssertions {
  private static final double RELATIVE_TOLERANCE = 1e-5;
  private static final double ABSOLUTE_TOLERANCE = 1e-8;
  private static final int SHOWN = 5;

  private TensorAssertions() {}

  /**
   * Asserts that two tensors are close, with tolerances of 1e-5 (relative) and 1e-8 (absolute).
   * Integers and booleans must be equal.
   *
   * @param expected what it should be
   * @param actual what it is
   */
  public static void assertAllClose(NDArray expected, NDArray actual) {
    assertNotNull(expected, "the expected tensor");
    boolean exact = !isFloating(expected);
    assertAllClose(
        expected, actual, exact ? 0 : RELATIVE_TOLERANCE, exact ? 0 : ABSOLUTE_TOLERANCE);
  }

  /**
   * Asserts that two tensors have one shape and dtype, and that every element is within {@code
   * absolute + relative * abs(expected)} of the expected one. NaN matches NaN, and an infinity
   * matches itself. The failure lists the elements that are furthest out.
   *
   * @param expected what it should be
   * @param actual what it is
   * @param relative the tolerance as a part of the expected value
   * @param absolute the tolerance as a distance
   */
  public static void assertAllClose(
      NDArray expected, NDArray actual, double relative, double absolute) {
    if (!(relative >= 0 && absolute >= 0)) {
      throw new IllegalArgumentException(
          "tolerances must be 0 or more, not " + relative + " and " + absolute);
    }
    assertNotNull(expected, "the expected tensor");
    assertNotNull(actual, "the actual tensor");
    if (!layout(expected).equals(layout(actual))) {
      fail("expected a " + layout(expected) + " tensor, but got " + layout(actual));
    }
    Pairs pairs = isFloating(expected) ? floats(expected, actual) : integers(expected, actual);
    IntToDoubleFunction excess =
        i -> {
          double distance = pairs.distance.applyAsDouble(i);
          // An infinite value would otherwise make the tolerance infinite or NaN.
          return distance == 0 || Double.isInfinite(distance)
              ? distance
              : distance - (absolute + relative * pairs.magnitude.applyAsDouble(i));
        };
    int size = Math.toIntExact(expected.size());
    int[] wrong = IntStream.range(0, size).filter(i -> excess.applyAsDouble(i) > 0).toArray();
    if (wrong.length == 0) {
      return;
    }
    List<String> lines = new ArrayList<>();
    lines.add(
        String.format(
            Locale.ROOT,
            "%d of %d elements differ in %s (relative tolerance %s, absolute %s); furthest out:",
            wrong.length,
            size,
            layout(expected),
            relative,
            absolute));
    IntStream.of(wrong)
        .boxed()
        .sorted((a, b) -> Double.compare(excess.applyAsDouble(b), excess.applyAsDouble(a)))
        .limit(SHOWN)
        .forEach(i -> lines.add("  " + position(i, expected.shape()) + " " + pairs.text.apply(i)));
    fail(String.join("\n", lines));
  }

  /** The two tensors' elements, by row-major index. */
  private record Pairs(
      IntToDoubleFunction distance, IntToDoubleFunction magnitude, IntFunction<String> text) {}

  private static Pairs floats(NDArray expected, NDArray actual) {
    double[] left = expected.asDoubleArray();
    double[] right = actual.asDoubleArray();
    boolean isDouble = dtype(expected).equals("float64");
    return new Pairs(
        i -> distance(left[i], right[i]),
        i -> Math.abs(left[i]),
        i -> isDouble ? contrast(left[i], right[i]) : contrast((float) left[i], (float) right[i]));
  }

  private static double distance(double left, double right) {
    if (left == right || (Double.isNaN(left) && Double.isNaN(right))) {
      return 0;
    }
    return Double.isNaN(left - right) ? Double.POSITIVE_INFINITY : Math.abs(left - right);
  }

  /** Not through doubles, which cannot tell large 64-bit integers apart. */
  private static Pairs integers(NDArray expected, NDArray actual) {
    boolean unsigned = dtype(expected).equals("uint64");
    long[] left = bits(expected, unsigned);
    long[] right = bits(actual, unsigned);
    LongFunction<BigInteger> value =
        bits -> unsigned ? new BigInteger(Long.toUnsignedString(bits)) : BigInteger.valueOf(bits);
    return new Pairs(
        i ->
            left[i] == right[i]
                ? 0
                : value.apply(left[i]).subtract(value.apply(right[i])).abs().doubleValue(),
        i -> value.apply(left[i]).abs().doubleValue(),
        i -> contrast(value.apply(left[i]), value.apply(right[i])));
  }

  private static long[] bits(NDArray tensor, boolean isUint64) {
    boolean isBool = dtype(tensor).equals("bool");
    if (!isUint64 && !isBool) {
      return tensor.asLongArray();
    }
    ByteBuffer data = tensor.buffer();
    long[] bits = new long[Math.toIntExact(tensor.size())];
    Arrays.setAll(bits, i -> isBool ? data.get(i) : data.getLong(i * Long.BYTES));
    return bits;
  }

  private static String contrast(Object expected, Object actual) {
    return "expected " + expected + " but was " + actual;
  }

  private static String position(long index, long[] shape) {
    long[] position = new long[shape.length];
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      position[axis] = index % shape[axis];
      index /= shape[axis];
    }
    return Arrays.toString(position);
  }

  private static String dtype(NDArray tensor) {
    return tensor.dtype().toString();
  }

  private static boolean isFloating(NDArray tensor) {
    return dtype(tensor).contains("float");
  }

  private static String layout(NDArray tensor) {
    return dtype(tensor) + Arrays.toString(tensor.shape());
  }
}
