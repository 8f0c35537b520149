import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMValue;

/** Memory that one collector holds on behalf of the other. */
public final class Memory {
  private static final long BOUND_MB = 900;
  private static final Python PY = Python.start();

  public static void main(String[] args) throws Exception {
    Checks.run(Memory.class, args);
  }

  private static void checkPeak() throws Exception {
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith("VmHWM:")) {
        long megabytes = Long.parseLong(line.replaceAll("\\D", "")) >> 10;
        Checks.that(megabytes < BOUND_MB, "resident memory reached " + megabytes + " MB");
        return;
      }
    }
    throw new AssertionError("no peak was reported");
  }

  static void droppedPythonTensors() throws Exception {
    Function make = PY.eval("lambda: __import__('numpy').ones(4 << 20)").asFunction();
    for (int i = 0; i < 100; i++) {
      Checks.equal(4L << 20, make.call().asNDArray().size());
      checkPeak();
    }
  }

  static void droppedJavaTensors() throws Exception {
    Function first = PY.eval("lambda a: a[0]").asFunction();
    double[] data = new double[4 << 20];
    for (int i = 0; i < 100; i++) {
      data[0] = i;
      Checks.equal((double) i, first.call(NDArray.of(data)).asDouble());
      checkPeak();
    }
  }

  static void droppedClosures() throws Exception {
    Function.register("memory.take", a -> a[0].asFunction().call().asLong());
    PY.exec(
        """
        import packcall
        take = packcall.Function.require('memory.take')
        def give():
            payload = b'x' * (1 << 20)
            return take(lambda: len(payload))
        """);
    Function give = PY.eval("give").asFunction();
    for (int i = 0; i < Integer.getInteger("closures", 3000); i++) {
      Checks.equal(1L << 20, give.call().asLong());
      if (i % 50 == 0) {
        checkPeak();
      }
    }
  }

  static void cycleThroughBothHeaps() throws Exception {
    PY.exec(
        """
        import packcall, weakref
        class Holder:
            def __call__(self, callback):
                self.callback = callback
        def make():
            global watched
            holder = Holder()
            watched = weakref.ref(holder)
            return holder
        packcall.trace_handles(True)
        """);
    long before = PY.liveHandles();
    WeakReference<TVMValue[]> javaHalf = makeCycle();
    System.gc();
    Checks.that(PY.liveHandles() == before + 1, PY.liveHandles());
    Checks.equal(before + 1, PY.eval("packcall.live_handles()").asLong());
    String sites = PY.eval("' '.join(packcall.live_handle_sites())").asString();
    Checks.that(sites.contains("Memory.makeCycle"), sites);

    javaHalf.get()[0].release();
    while (!PY.eval("watched() is None").asBoolean() || javaHalf.get() != null) {
      System.gc();
      Thread.sleep(10);
    }
    Checks.that(PY.liveHandles() == before, PY.liveHandles());
  }

  private static WeakReference<TVMValue[]> makeCycle() {
    TVMValue[] holder = {PY.eval("make()")};
    try (Function callback = Function.convertFunc(a -> holder.length)) {
      holder[0].asFunction().call(callback);
    }
    return new WeakReference<>(holder);
  }
}
