package bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.util.Text;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.TVMValue;
import org.packcall.Table;
import org.packcall.arrow.ArrowTables;

/** The Java side of tables.py: {@code TableBench ROW}. Prints "CONTENDER, a tab, COST". */
public final class TableBench {
  private static final boolean QUICK = Boolean.getBoolean("bench.quick");
  private static final int SMALL = 1_000;
  private static final int LARGE = QUICK ? 80_000 : 1_000_000;
  private static final BufferAllocator ALLOCATOR = new RootAllocator();

  /** The column of few values. */
  public enum Status {
    NEW,
    PAID,
    SHIPPED
  }

  /** Eight mixed columns. */
  public record Row(
      long id,
      int quantity,
      double price,
      Double discount,
      boolean gift,
      String customer,
      Status status,
      LocalDate day) {
    static Row numbered(int i) {
      return new Row(
          (1L << 40) + i,
          i % 100,
          i / 100.0,
          i % 10 == 0 ? null : i % 50 / 100.0,
          i % 3 == 0,
          "customer-" + i,
          Status.values()[i % 3],
          LocalDate.ofEpochDay(18_000 + i % 3_000));
    }
  }

  /** table_work. */
  public interface Frames {
    List<Row> frame(List<Row> rows);

    List<Row> dicts(List<Row> rows);
  }

  /** A trip, of which a sample is the mean of so many calls. */
  private record Contender<T>(String name, int calls, Callable<T> trip, Predicate<T> isRight) {
    double millis() throws Exception {
      long nanos = 0;
      // Roots are checked last: reading a large one would empty the caches before the next call.
      List<T> roots = new ArrayList<>();
      for (int call = 0; call < calls; call++) {
        long start = System.nanoTime();
        T result = trip.call();
        nanos += System.nanoTime() - start;
        if (result instanceof VectorSchemaRoot) {
          roots.add(result);
        } else {
          check(isRight.test(result), name);
        }
      }
      roots.forEach(root -> check(isRight.test(root), name));
      long start = System.nanoTime();
      roots.forEach(root -> ((VectorSchemaRoot) root).close());
      return (nanos + System.nanoTime() - start) / 1e6 / calls;
    }
  }

  private TableBench() {}

  private static void check(boolean right, String contender) {
    if (!right) {
      throw new AssertionError(contender + " gave a wrong result");
    }
  }

  private static void print(String contender, double cost) {
    System.out.println(contender + "\t" + cost);
  }

  /** Warms each contender up, and then has them take turns. */
  private static void race(Contender<?>... contenders) throws Exception {
    var order = new ArrayList<>(List.of(contenders));
    for (Contender<?> contender : order) {
      long end = System.nanoTime() + (QUICK ? 0 : 2_000_000_000L);
      do {
        contender.millis();
      } while (System.nanoTime() < end);
    }
    for (int turn = 0; turn < (QUICK ? 1 : 11); turn++) {
      for (Contender<?> contender : order) {
        print(contender.name(), contender.millis());
      }
      Collections.reverse(order);
    }
  }

  private static List<Row> rows(int count) {
    return IntStream.range(0, count).mapToObj(Row::numbered).toList();
  }

  private static void pandas(Frames frames) throws Exception {
    List<Row> rows = rows(LARGE / 10);
    ObjectMapper mapper =
        new ObjectMapper()
            .registerModule(new JavaTimeModule())
            .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS);
    ObjectReader reader = mapper.readerForListOf(Row.class);
    URL url = HttpBridge.url("rows");
    Callable<List<Row>> http =
        () -> reader.readValue(HttpBridge.exchange(url, mapper.writeValueAsBytes(rows)));
    race(
        new Contender<>("packcall", 5, () -> frames.frame(rows), rows::equals),
        new Contender<>("list of dicts", 1, () -> frames.dicts(rows), rows::equals),
        new Contender<>("HTTP sidecar", 1, http, rows::equals));
  }

  private static void scale(Frames frames) throws Exception {
    List<Row> all = rows(LARGE);
    List<Row> tenth = rows(LARGE / 10);
    race(
        new Contender<>("packcall", 1, () -> frames.frame(all), all::equals),
        new Contender<>("packcall, 100,000 records", 10, () -> frames.frame(tenth), tenth::equals));
  }

  private static long statusBytes(String field) throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return 1024 * Long.parseLong(status.split(field + ":\\s+")[1].split(" ")[0]);
  }

  private static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private static void memory(Frames frames, Function size) throws Exception {
    // Small calls load and compile the code, and leave no large blocks for the next to reuse.
    List<Row> few = rows(SMALL);
    new Contender<>("packcall", 200, () -> frames.frame(few), few::equals).millis();
    List<Row> rows = rows(LARGE);
    var thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long live = liveHeap();
    Files.writeString(Path.of("/proc/self/clear_refs"), "5"); // resets this process's VmHWM
    long resident = statusBytes("VmRSS");
    long allocated = thread.getCurrentThreadAllocatedBytes();
    List<Row> back = frames.frame(rows);
    allocated = thread.getCurrentThreadAllocatedBytes() - allocated;
    long outside = statusBytes("VmHWM") - resident;
    long garbage = Math.max(0, allocated - (liveHeap() - live));
    check(rows.equals(back), "packcall");
    print("packcall", outside + garbage);
    print("packcall, the part outside the heap", outside);
    try (Table table = Table.of(rows, Row.class)) {
      print("the table in Arrow's layout", size.call(table).asLong());
    }
  }

  private static VectorSchemaRoot root(int count) {
    var id = new BigIntVector("id", ALLOCATOR);
    var quantity = new IntVector("quantity", ALLOCATOR);
    var price = new Float8Vector("price", ALLOCATOR);
    var discount = new Float8Vector("discount", ALLOCATOR);
    var gift = new BitVector("gift", ALLOCATOR);
    var customer = new VarCharVector("customer", ALLOCATOR);
    var status = new VarCharVector("status", ALLOCATOR);
    var day = new DateDayVector("day", ALLOCATOR);
    for (int i = 0; i < count; i++) {
      Row row = Row.numbered(i);
      id.setSafe(i, row.id());
      quantity.setSafe(i, row.quantity());
      price.setSafe(i, row.price());
      if (row.discount() != null) {
        discount.setSafe(i, row.discount());
      }
      gift.setSafe(i, row.gift() ? 1 : 0);
      customer.setSafe(i, new Text(row.customer()));
      status.setSafe(i, new Text(row.status().name()));
      day.setSafe(i, (int) row.day().toEpochDay());
    }
    var root = VectorSchemaRoot.of(id, quantity, price, discount, gift, customer, status, day);
    root.setRowCount(count);
    return root;
  }

  private static List<?> bytes(VectorSchemaRoot root) {
    return root.getFieldVectors().stream()
        .flatMap(vector -> vector.getFieldBuffers().stream())
        .map(ArrowBuf::nioBuffer)
        .toList();
  }

  /** Compares every byte with a second root, since a result may share the memory of the first. */
  private static Contender<VectorSchemaRoot> arrow(String name, int count, int calls, Trip trip) {
    VectorSchemaRoot given = root(count);
    VectorSchemaRoot expected = root(count);
    return new Contender<>(
        name,
        calls,
        () -> trip.apply(given, ALLOCATOR),
        back ->
            back.getRowCount() == count
                && back.getSchema().equals(expected.getSchema())
                && bytes(back).equals(bytes(expected)));
  }

  private interface Trip {
    VectorSchemaRoot apply(VectorSchemaRoot root, BufferAllocator allocator) throws IOException;
  }

  private static Trip through(Function function) {
    return (root, allocator) -> {
      try (Table table = ArrowTables.toTable(root);
          TVMValue result = function.call(table);
          Table back = result.as(Table.class)) {
        return ArrowTables.toRoot(back, allocator);
      }
    };
  }

  private static void inProcess(Trip trip) throws Exception {
    race(arrow("packcall, 1,000 rows", SMALL, 50, trip), arrow("packcall", LARGE, 50, trip));
  }

  private static void worker(Trip trip, int count, int calls) throws Exception {
    race(
        arrow("packcall", count, calls, trip),
        arrow("Arrow IPC", count, calls, new ArrowIpc()::trip));
  }

  /** Measures one row. */
  public static void main(String[] args) throws Exception {
    var builder = Python.builder().executable(Path.of(System.getProperty("bench.python")));
    try (Python py = (args[0].startsWith("worker") ? builder.workers(1) : builder).start()) {
      Frames frames = py.bind("table_work", Frames.class);
      Trip trip = through(py.function("table_work", "arrow"));
      switch (args[0]) {
        case "pandas" -> pandas(frames);
        case "scale" -> scale(frames);
        case "memory" -> memory(frames, py.function("table_work", "size"));
        case "arrow" -> inProcess(trip);
        case "worker-small" -> worker(trip, SMALL, 50);
        case "worker" -> worker(trip, LARGE, 1);
        default -> throw new IllegalArgumentException(args[0]);
      }
    }
  }
}
