package bench;

import java.util.function.LongBinaryOperator;
import pemja.core.PythonInterpreter;
import pemja.core.PythonInterpreterConfig;

/** PemJa: an interpreter for each thread, and invoke, which caches the function last named. */
final class PemJaBridge implements Bridge {
  private final PythonInterpreter interpreter =
      new PythonInterpreter(
          PythonInterpreterConfig.newBuilder()
              .setPythonExec(System.getProperty("bench.python"))
              .setExcType(PythonInterpreterConfig.ExecType.MULTI_THREAD)
              .build());

  PemJaBridge() {
    interpreter.exec("import pemja, adapters\nadapters.connect(pemja.findClass)");
  }

  @Override
  public LongBinaryOperator add(String form) {
    return (a, b) -> (Long) interpreter.invoke("adapters.add", a, b);
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    interpreter.exec("import " + module);
    // Under a bare name, PemJa 0.6.0 crashes once an interpreter that called it has closed.
    String qualified = module + "." + name;
    return arguments -> interpreter.invoke(qualified, arguments);
  }

  @Override
  public void close() {
    interpreter.close();
  }
}
