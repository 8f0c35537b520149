import java.util.Arrays;
import java.util.List;
import org.packcall.Function;
import org.packcall.Module;
import org.packcall.NDArray;
import org.packcall.PythonException;

/** Uses a tvm-ffi library while other threads take the SIGSEGVs of implicit null checks. */
public final class Compiled {
  private static volatile Object nothing;
  private static volatile long sink;

  private Compiled() {}

  public static void run(String library) {
    for (int i = 0; i < 2; i++) {
      Thread busy = new Thread(Compiled::fault);
      busy.setDaemon(true);
      busy.start();
    }
    Function.register("java.early", a -> a[0].asLong() + 1);
    Module module = Module.load(library);
    Function.register("java.late", a -> a[0].asList().size());
    NDArray output = NDArray.empty(new long[] {2});
    module.getFunction("add_one").call(NDArray.of(new float[] {1, 2}), output);
    System.out.println(Arrays.toString(output.asFloatArray()));
    System.out.println(Function.require("cpp.triple").call(14).asLong());
    Function named = Function.require("cpp.call_named");
    System.out.println(
        named.call("java.early", 1) + " " + named.call("java.late", List.of(1, 2, 3)));
    Function apply = Function.require("cpp.apply");
    System.out.println(apply.pushArg(a -> a[0].asString() + "!").call("hi"));
    RuntimeException own = new IllegalStateException("mine");
    try {
      apply
          .pushArg(
              a -> {
                throw own;
              })
          .call(1);
    } catch (IllegalStateException caught) {
      System.out.println("same exception: " + (caught == own));
    }
    try {
      Function.require("cpp.triple").call("text");
    } catch (PythonException refused) {
      System.out.println(refused.pythonType() + " " + refused.getMessage().contains("argument #0"));
    }
  }

  private static void fault() {
    while (true) {
      try {
        sink += nothing.hashCode();
      } catch (NullPointerException expected) {
        sink++;
      }
    }
  }

  public static void main(String[] args) {
    if (args.length > 1) {
      org.packcall.Python.builder().workers(1).start();
    }
    run(args[0]);
  }
}
