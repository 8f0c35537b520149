package undeployed;

import java.nio.file.Path;
import java.util.List;
import java.util.function.LongBinaryOperator;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.PythonException;

/** An application that uses much of the library, and keeps its handles in static fields. */
public final class Shop {
  /** Crosses both ways. */
  public record Item(String name, long count) {}

  /** Is bound to a Python function. */
  public interface Same {
    List<Item> apply(List<Item> items);
  }

  private static Function same;
  private static Function forgotten;

  private Shop() {}

  /** Starts Python, uses it and closes it. */
  public static String run(String layout) {
    Python.Builder builder = Python.builder();
    try (Python py = (layout.equals("workers") ? builder.workers(1) : builder).start()) {
      same = py.eval("lambda x: x").asFunction();
      Item item = same.as(Same.class).apply(List.of(new Item("total", 1))).get(0);
      long count = py.function("operator", "add").as(LongBinaryOperator.class).applyAsLong(1, 2);
      count += same.call(NDArray.of(new float[3])).asNDArray().size();
      same.callAsync(Path.of("a")).join();
      try {
        same.call();
      } catch (PythonException expected) {
        if (layout.equals("own jar")) {
          py.eval("leave").asFunction().call(Function.convertFunc(a -> keep(a[0].asFunction())));
        }
        return layout + " " + count + " " + item.name();
      }
      throw new AssertionError("a call with no argument did not fail");
    }
  }

  private static long keep(Function function) {
    forgotten = function;
    return 1;
  }
}
