package bench;

import java.nio.ByteBuffer;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;

/** JPype alone: Python is the host, and Java calls it through proxies. */
public final class JPypeBridge implements Bridge {
  private static volatile PythonSide python;

  JPypeBridge() {
    python.function("adapters", "keep_thread_state").apply(null);
  }

  /** Called by jpype_host.py before anything else. */
  public static void connect(PythonSide side) {
    python = side;
  }

  @Override
  public LongBinaryOperator add(String form) {
    return python.add();
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    return Bridge.ofOneArgument(python.function(module, name));
  }

  @Override
  public TensorTrip tensor(String form, ByteBuffer data) {
    Call same = function("adapters", "tensor_buffer", ByteBuffer.class);
    Supplier<ByteBuffer> trip = () -> (ByteBuffer) same.call(data);
    return new TensorTrip(trip, () -> Bridge.floats(trip.get()));
  }
}
