import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.TVMType;

/** Tensors over an Arena's memory. It is reached by reflection, as this is compiled for Java 17. */
public final class Arenas {
  public static void main(String[] args) throws Exception {
    Checks.run(Arenas.class, args);
  }

  private static AutoCloseable open(String kind) throws Exception {
    return (AutoCloseable) Class.forName("java.lang.foreign.Arena").getMethod(kind).invoke(null);
  }

  private static ByteBuffer allocate(Object arena, long bytes) throws Exception {
    Method allocate = Class.forName("java.lang.foreign.Arena").getMethod("allocate", long.class);
    Object segment = allocate.invoke(arena, bytes);
    return (ByteBuffer) allocate.getReturnType().getMethod("asByteBuffer").invoke(segment);
  }

  static void aClosedArenaIsRefused() throws Exception {
    for (Python.Builder host :
        new Python.Builder[] {Python.builder(), Python.builder().workers(1)}) {
      try (Python py = host.start()) {
        Function alias = py.eval("lambda a, b: a.fill(2) or int(b.sum())").asFunction();
        for (String kind : new String[] {"ofConfined", "ofShared"}) {
          NDArray whole;
          NDArray half;
          try (AutoCloseable arena = open(kind)) {
            ByteBuffer memory = allocate(arena, 8);
            whole = NDArray.wrap(memory, new TVMType("int8"));
            half = NDArray.wrap(memory.slice(4, 4), new TVMType("int8"));
            Checks.equal(8L, alias.call(whole, half).asLong());
          }
          Checks.Action use =
              () -> {
                Throwable refusal =
                    Checks.thrown(IllegalStateException.class, () -> alias.call(whole, half));
                Checks.that(refusal.getMessage().contains("Arena has been closed"), refusal);
              };
          use.run();
          Checks.onThreads(1, 0, use);
          Checks.thrown(IllegalStateException.class, whole::asByteArray);
        }
      }
    }
  }
}
