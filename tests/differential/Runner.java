import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Currency;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.FutureTask;
import org.packcall.Converters;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMType;
import org.packcall.TVMValue;

/**
 * Runs the programs of programs.py, one for each line of input, and prints what each did. A line
 * that starts with WRONG is a fault even if every host agrees on it.
 */
public final class Runner {
  private static final int CELLS = 4;
  private static Python py;
  private static Kinds hinted;
  private static Kinds unhinted;
  private static Function parse;
  private static Function finish;

  private final Thread caller = Thread.currentThread();
  private final List<String> log = new ArrayList<>();
  private final Map<String, Object> objects = Shop.everything();
  private final List<NDArray> tensors = new ArrayList<>();

  private Runner() {
    TVMType type = new TVMType("float32");
    ByteBuffer memory = ByteBuffer.allocateDirect(8 * CELLS);
    tensors.add(NDArray.of(new float[CELLS]));
    tensors.add(py.empty(new long[] {CELLS}, type));
    // These two overlap by half.
    for (int start : List.of(0, 2 * CELLS)) {
      tensors.add(
          NDArray.wrap(memory.slice(start, 4 * CELLS).order(ByteOrder.nativeOrder()), type, CELLS));
    }
  }

  /** Takes the folder of subject.py, and how many workers to start. */
  public static void main(String[] args) throws Exception {
    System.out.println(start(Path.of(args[0]), Integer.parseInt(args[1])));
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      System.out.println(answer(line));
    }
    py.close();
  }

  /** Returns the names of Java's zones. */
  public static String start(Path folder, int workers) {
    Converters.register(
        Currency.class, Currency::getCurrencyCode, code -> Currency.getInstance(code.asString()));
    Python.Builder builder = Python.builder().path(folder);
    py = (workers == 0 ? builder : builder.workers(workers).callsPerWorker(2)).start();
    hinted = subject("echoes").call(true).as(Kinds.class);
    unhinted = subject("echoes").call(false).as(Kinds.class);
    parse = py.function("json", "loads");
    finish = subject("finish");
    return String.join(" ", new TreeSet<>(ZoneId.getAvailableZoneIds()));
  }

  /** On a thread of Java's own, as in the other hosts. */
  public static String answerApart(String program) throws Exception {
    FutureTask<String> task = new FutureTask<>(() -> answer(program));
    new Thread(task).start();
    return task.get();
  }

  private static String answer(String program) throws Exception {
    Runner runner = new Runner();
    runner.play(parse.call(program).asList());
    runner.read();
    runner.log.add(runner.objects.toString());
    runner.tensors.forEach(NDArray::release);
    return finish.call(runner.log).asString();
  }

  private static Function subject(String name) {
    return py.function("subject", name);
  }

  private void play(List<?> steps) throws Exception {
    for (Object each : steps) {
      List<?> step = (List<?>) each;
      switch ((String) step.get(0)) {
        case "cross" -> cross((Map<?, ?>) step.get(1));
        case "write" -> write(tensor(step.get(1)), step.get(2), step.get(3));
        case "read" -> read();
        case "call" -> call((Boolean) step.get(1), (List<?>) step.get(2), step.get(3));
        case "together" -> writeTogether(tensor(step.get(1)));
        case "throw" -> throw new java.io.IOException("thrown");
        default -> throw new AssertionError("unknown step " + step);
      }
    }
  }

  private NDArray tensor(Object slot) {
    return tensors.get((int) (long) (Long) slot);
  }

  private static void write(NDArray tensor, Object cell, Object value) {
    tensor
        .buffer()
        .order(ByteOrder.nativeOrder())
        .putFloat(4 * (int) (long) (Long) cell, (Long) value);
  }

  private void read() {
    log.add(tensors.stream().map(each -> Arrays.toString(each.asFloatArray())).toList().toString());
  }

  private void cross(Map<?, ?> how) throws ReflectiveOperationException {
    Object value = Kinds.build(how.get("value"));
    Kinds through = (Boolean) how.get("hinted") ? hinted : unhinted;
    String result;
    try {
      result =
          Kinds.show(
              Kinds.class.getMethod((String) how.get("as"), Object.class).invoke(through, value));
    } catch (InvocationTargetException failure) {
      result = show(failure.getCause());
    }
    log.add(result);
    if (how.get("seen") != null) {
      expect(Kinds.show(value), result);
      expect(how.get("seen"), subject("last_seen").call().asString());
    }
  }

  private void expect(Object wanted, Object got) {
    if (!wanted.equals(got)) {
      log.add("WRONG: expected " + wanted + ", got " + got);
    }
  }

  private static String show(Throwable failure) {
    return "threw "
        + (failure instanceof PythonException python
            ? python.pythonType()
            : failure.getClass().getName());
  }

  private void call(boolean withDeadline, List<?> slots, Object steps) {
    Function.Callback callback =
        args -> {
          expect(caller, Thread.currentThread());
          if (args.length > 1) {
            write(args[1].asNDArray(), 0L, 99L);
          }
          play(args[0].asList());
          return tensors.get(0);
        };
    Function play =
        withDeadline ? subject("play").withTimeout(Duration.ofMinutes(5)) : subject("play");
    try (TVMValue result =
        play.call(steps, slots.stream().map(this::tensor).toList(), objects, callback)) {
      if (!result.isNull()) {
        write(result.asNDArray(), 1L, 98L);
        log.add(Kinds.show(result));
      }
    } catch (Exception failure) {
      log.add(show(failure));
    }
  }

  private static void writeTogether(NDArray tensor) throws Exception {
    Function write = subject("write_together");
    var other = write.callAsync(tensor, 2);
    write.call(tensor, 3);
    other.get();
  }
}
