package example;

import java.util.Arrays;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Calls numpy in an environment that is built at the first run. */
public final class Main {
  private Main() {}

  /** It is built on the Python that is on PATH; pythonVersion(..) would have uv find another. */
  public static void main(String[] args) {
    try (Python py =
            Python.builder().requirements(Main.class.getResource("/requirements.txt")).start();
        NDArray prices = NDArray.of(new double[] {1.5, 2.0, 3.5});
        TVMValue totals = py.function("numpy", "cumsum").call(prices)) {
      System.out.println(Arrays.toString(totals.asNDArray().asDoubleArray()));
    }
  }
}
