import java.util.BitSet;
import java.util.concurrent.CountDownLatch;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.PythonException;

/** Ends the process in the way that its argument names, with calls in flight on both sides. */
public final class Exits {
  private static final String BUSY_PYTHON =
      """
      import atexit, packcall, sys, threading, time
      echo = packcall.Function.require('exits.echo')
      def call_java():
          while True:
              echo('x' * 100)
      def finish_late():
          time.sleep(0.2)
          print('python thread finished')
      threading.Thread(target=call_java, daemon=True).start()
      threading.Thread(target=finish_late, daemon=False).start()
      atexit.register(lambda: print('atexit', echo('ran'), end=''))
      sys.stdout.write('unflushed ')
      """;

  public static void main(String[] args) throws Exception {
    Python py = busy();
    System.out.println("ready");
    switch (args[0]) {
      case "return" -> {}
      case "exit" -> System.exit(7);
      case "exitInCallback" ->
          py.eval("lambda f: f()").asFunction().call(Function.convertFunc(a -> exit(7)));
      case "wait" -> py.exec("time.sleep(600)");
      case "stuckHandler" -> py.exec("atexit.register(time.sleep, 600)");
      case "closeInHook" -> Runtime.getRuntime().addShutdownHook(new Thread(Exits::closeTwice));
      case "systemExit" -> {
        PythonException exit = Checks.thrown(PythonException.class, () -> py.exec("sys.exit(3)"));
        Checks.equal("SystemExit", exit.pythonType());
        Checks.that(exit.getMessage().contains("3"), exit);
      }
      default -> throw new IllegalArgumentException(args[0]);
    }
  }

  private static void closeTwice() {
    Python own = Python.start();
    own.close();
    own.close();
    System.out.println("closed twice");
  }

  private static Object exit(int code) {
    System.exit(code);
    return null;
  }

  /** Returns once calls are in flight. */
  public static Python busy() throws InterruptedException {
    Python py = Python.start();
    Function.register("exits.echo", a -> a[0].asString());
    py.exec(BUSY_PYTHON);
    String[] calls = {
      "lambda _: sum(range(1000))",
      "lambda _: time.sleep(0.001)",
      "lambda _: echo('nested')",
      "lambda bits: bits.flip(0)"
    };
    CountDownLatch running = new CountDownLatch(calls.length);
    for (String source : calls) {
      Function function = py.eval(source).asFunction();
      Object argument = source.contains("bits") ? new BitSet() : 0;
      Thread caller = new Thread(() -> keepCalling(function, argument, running));
      caller.setDaemon(true);
      caller.start();
    }
    running.await();
    Function add = py.eval("lambda a, b: a + b").asFunction();
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> System.out.println("hook " + add.call(40, 2).asLong())));
    return py;
  }

  private static void keepCalling(Function function, Object argument, CountDownLatch running) {
    function.call(argument);
    running.countDown();
    try {
      while (true) {
        function.call(argument);
      }
    } catch (RuntimeException pythonHasExited) {
      // The process is ending.
    }
  }
}
