package bench;

/** Work that happens once in a process, so that each sample needs a new JVM. */
public final class FirstCall {
  private FirstCall() {}

  /**
   * Takes the work and the form. "start" answers as soon as it has a result, and the runner holds
   * the clock; "first-exception" answers with its own nanoseconds; "nothing" only exits.
   */
  public static void main(String[] arguments) throws ReflectiveOperationException {
    if (arguments[0].equals("nothing")) {
      return;
    }
    Bridge bridge = Bridge.open();
    if (bridge.add(arguments[1]).applyAsLong(1000, 2000) != 3000) {
      throw new AssertionError("wrong result from add(1000, 2000)");
    }
    long nanos = 0;
    if (arguments[0].equals("first-exception")) {
      Work work = Work.of(bridge, "exception", arguments[1], 0);
      long start = System.nanoTime();
      work.check().run();
      nanos = System.nanoTime() - start;
    }
    // Joining strings with + would link method handles, which takes milliseconds the first time.
    System.out.println("sample ".concat(Long.toString(nanos)));
    bridge.close();
    System.exit(0);
  }
}
