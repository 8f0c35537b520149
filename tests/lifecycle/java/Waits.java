/** A Java call that only an interrupt ends. */
public final class Waits {
  public static void asleep() throws InterruptedException {
    System.out.println("waiting");
    Thread.sleep(600_000);
  }
}
