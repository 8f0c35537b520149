package bench;

import java.util.function.LongBinaryOperator;

/** The bare JNI calls of native/floor.c. */
@SuppressWarnings("restricted")
final class FloorBridge implements Bridge {
  static {
    System.loadLibrary("floor");
    start();
  }

  FloorBridge() {
    attach();
  }

  @Override
  public LongBinaryOperator add(String form) {
    return FloorBridge::callAdd;
  }

  @Override
  public Call function(String module, String name, Class<?> result) {
    throw new UnsupportedOperationException("the floor only adds");
  }

  @Override
  public double timeUpcalls(double seconds) {
    return upcalls(seconds);
  }

  @Override
  public void close() {
    detach();
  }

  private static native void start();

  private static native void attach();

  private static native void detach();

  private static native long callAdd(long a, long b);

  private static native double upcalls(double seconds);
}
