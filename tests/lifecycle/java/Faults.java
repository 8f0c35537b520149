/** Keeps a JVM taking the segmentation faults that it uses for null checks and safepoints. */
public final class Faults {
  private static volatile long handled;

  public static void start() {
    for (int i = 0; i < 2; i++) {
      Thread thread = new Thread(Faults::provoke);
      thread.setDaemon(true);
      thread.start();
    }
  }

  /** Returns once the JVM has handled more of them. */
  public static void awaitMore() throws InterruptedException {
    for (long goal = handled + 2000; handled < goal; ) {
      Thread.sleep(5);
    }
  }

  private static void provoke() {
    int[][] arrays = {new int[1], null};
    for (int i = 0; ; i++) {
      try {
        length(arrays[i & 1]);
      } catch (NullPointerException expected) {
        handled++;
      }
    }
  }

  private static int length(int[] array) {
    return array.length;
  }
}
