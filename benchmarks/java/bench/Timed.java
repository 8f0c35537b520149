package bench;

import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The JMH benchmarks. Each thread opens the bridge itself, as Jep and PemJa require. */
@State(Scope.Thread)
public class Timed {
  /** "add", or a name that {@link Work} knows. */
  @Param("add")
  public String work;

  /** Which of the bridge's ways to use. */
  @Param("call")
  public String form;

  /** Characters, elements or steps, as the work has it. */
  @Param("0")
  public int size;

  // Outside both languages' caches of small integers, and not constants to the compiler.
  private long left = 1000;
  private long right = 2000;

  private Bridge bridge;
  private LongBinaryOperator add;
  private Supplier<?> timed;
  private Runnable check;

  /** Called by JMH. */
  public Timed() {}

  /** Looks everything up ahead of the timing. */
  @Setup
  public void open() throws ReflectiveOperationException {
    bridge = Bridge.open();
    if (work.equals("add")) {
      add = bridge.add(form);
      check = () -> Work.requireEqual(left + right, longs());
    } else {
      Work chosen = Work.of(bridge, work, form, size);
      timed = chosen.timed();
      check = chosen.check();
    }
  }

  /** Checks the result of the code as it was timed; a wrong one fails the sample. */
  @TearDown
  public void checkAndClose() {
    check.run();
    bridge.close();
  }

  /** Two longs, kept apart from the other work so that the harness boxes nothing. */
  @Benchmark
  public long longs() {
    return add.applyAsLong(left, right);
  }

  /** Any other work. */
  @Benchmark
  public Object objects() {
    return timed.get();
  }
}
