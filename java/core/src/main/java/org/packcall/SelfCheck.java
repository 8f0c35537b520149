package org.packcall;

/** What {@code packcall doctor} runs: Java calls Python, which calls Java. Prints 42. */
final class SelfCheck {
  private SelfCheck() {}

  public static void main(String[] args) {
    try (Python py = args.length == 0 ? Python.start() : Python.builder().workers(1).start();
        Function add = Function.convertFunc(a -> a[0].asLong() + a[1].asLong());
        TVMValue caller = py.eval("lambda add: add(40, 2)");
        TVMValue sum = caller.asFunction().call(add)) {
      System.out.println(sum.asLong());
    } catch (PackedException failure) {
      System.err.println(failure.getMessage());
      System.exit(1);
    }
  }
}
