import org.packcall.Device;
import org.packcall.Function;
import org.packcall.Python;

/** Looks for a GPU before any Python is started. */
public final class Devices {
  public static void main(String[] args) {
    System.out.println(Device.cuda(999).exist());
    try (Python pool = Python.builder().workers(1).start()) {
      pool.exec("import packcall; packcall.Function.register('only.here', len)");
      System.out.println(Function.require("only.here").call("abc").asLong());
    }
  }
}
