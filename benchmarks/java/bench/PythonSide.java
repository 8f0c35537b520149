package bench;

import java.util.function.LongBinaryOperator;
import java.util.function.UnaryOperator;

/** Implemented in Python for the bridges in which Java reaches Python only through interfaces. */
public interface PythonSide {
  /** Gives work.add. */
  LongBinaryOperator add();

  /** Gives a module's function of one argument. */
  UnaryOperator<Object> function(String module, String name);
}
