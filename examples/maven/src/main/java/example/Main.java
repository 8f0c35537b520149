package example;

import java.util.Arrays;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Calls numpy in an environment that already has packcall. */
public final class Main {
  private Main() {}

  /** PACKCALL_PYTHON, an active environment or ./.venv chooses the interpreter. */
  public static void main(String[] args) {
    try (Python py = Python.start();
        NDArray prices = NDArray.of(new double[] {1.5, 2.0, 3.5});
        TVMValue totals = py.function("numpy", "cumsum").call(prices)) {
      System.out.println(Arrays.toString(totals.asNDArray().asDoubleArray()));
    }
  }
}
