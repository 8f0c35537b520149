package bench;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.jpy.PyInputMode;
import org.jpy.PyLib;
import org.jpy.PyModule;
import org.jpy.PyObject;

/** jpy: the typed call, which returns a Java value with no PyObject between. */
final class JpyBridge implements Bridge {
  static {
    PyLib.startPython();
    PyObject.executeCode("import jpy, adapters\nadapters.connect(jpy.get_type)", PyInputMode.SCRIPT)
        .close();
  }

  JpyBridge() {
    PyModule.importModule("adapters").call("keep_thread_state");
  }

  @Override
  public LongBinaryOperator add(String form) {
    PyModule adapters = PyModule.importModule("adapters");
    return (a, b) -> adapters.call(Long.class, "add", Long.class, a, Long.class, b);
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    PyModule owner = PyModule.importModule(module);
    return arguments -> {
      Class<?>[] types = new Class<?>[arguments.length];
      for (int i = 0; i < types.length; i++) {
        types[i] = arguments[i].getClass();
      }
      return owner.call(result, name, types, arguments);
    };
  }

  @Override
  public TensorTrip tensor(String form, ByteBuffer data) {
    float[] array = new float[data.capacity() / Float.BYTES];
    Bridge.floats(data).get(array);
    Call same = function("adapters", "tensor_buffer", float[].class);
    Supplier<float[]> trip = () -> (float[]) same.call((Object) array);
    return new TensorTrip(trip, () -> FloatBuffer.wrap(trip.get()));
  }
}
