package bench;

/** The Java method that Python calls. */
public final class Adder {
  private Adder() {}

  /** Adds two longs. */
  public static long add(long a, long b) {
    return a + b;
  }
}
