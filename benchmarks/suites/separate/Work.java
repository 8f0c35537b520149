/** What Python calls in another JVM. */
public final class Work {
  private Work() {}

  /** {@return the sum} */
  public static long add(long a, long b) {
    return a + b;
  }

  /** {@return the array itself} */
  public static byte[] echo(byte[] data) {
    return data;
  }
}
