package bench;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import jep.DirectNDArray;
import jep.SharedInterpreter;
import jep.python.PyCallable;

/** Jep: a shared interpreter for each thread, and callables that are looked up once. */
final class JepBridge implements Bridge {
  private final SharedInterpreter interpreter = new SharedInterpreter();

  JepBridge() {
    interpreter.exec("import jep, adapters\nadapters.connect(jep.findClass)\nadd = adapters.add");
  }

  @Override
  public LongBinaryOperator add(String form) {
    if (form.equals("invoke")) {
      return (a, b) -> (Long) interpreter.invoke("add", a, b);
    }
    PyCallable add = interpreter.getValue("add", PyCallable.class);
    return (a, b) -> add.callAs(Long.class, a, b);
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    interpreter.exec("import " + module);
    PyCallable function = interpreter.getValue(module + "." + name, PyCallable.class);
    return arguments -> function.callAs(result, arguments);
  }

  @Override
  public TensorTrip tensor(String form, ByteBuffer data) {
    var tensor = new DirectNDArray<>(Bridge.floats(data));
    requireArrivesAs("ndarray", tensor);
    Call same = function("adapters", "same_tensor", DirectNDArray.class);
    Supplier<DirectNDArray<?>> trip = () -> (DirectNDArray<?>) same.call(tensor);
    return new TensorTrip(trip, () -> (FloatBuffer) trip.get().getData());
  }

  @Override
  public void close() {
    interpreter.close();
  }
}
