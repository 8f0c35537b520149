package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.io.IOException;
import java.math.BigDecimal;
import java.net.URI;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Java's objects in Python, and Python's arguments to Java. tests/differential has many more. */
class JavaObjectsConformance {
  private static final URI PLACE = URI.create("s3://bucket/key");

  @BeforeAll
  static void define() {
    Hosts.python()
        .exec(
            """
            import numpy as np

            def after(buffer, java):
                java(buffer)
                return np.asarray(buffer).tolist()

            def cause_of(action):
                try:
                    action()
                except Exception as error:
                    return f"{error.getMessage()}, {error.getCause().getMessage()}"

            def on_a_thread(action):
                from concurrent.futures import ThreadPoolExecutor
                with ThreadPoolExecutor(1) as pool:
                    return pool.submit(action).result()

            def first_of(items):
                with items as entered:
                    return next(entered)
            """);
  }

  private static TVMValue run(String source, Object... args) {
    return lambda(source).call(args);
  }

  @Test
  void pythonMakesAndExtendsJavasClasses() {
    Hosts.python()
        .exec(
            """
            import asyncio, packcall

            class Squares:
                size = 4
                def get(self, index): return index * index

            def squares():
                return packcall.implement("java.util.AbstractList", Squares())

            def lowest(entries):
                made = packcall.java_class("java.util.TreeMap")(entries)
                head = asyncio.run(made.headMap.callAsync("b"))
                return [type(head).__name__, head, made.firstKey.withTimeout(60)()]
            """);
    assertEquals(
        List.of("dict", Map.of("a", 2L), "a"), run("lowest", Map.of("b", 1, "a", 2)).asList());
    assertEquals(List.of(0L, 1L, 4L, 9L), run("squares").asList());
    assertEquals(2, run("lambda: squares().indexOf(4)").asLong());
  }

  @Test
  void pythonMayWaitForWhatJavasThreadsAskOfIt() {
    String of = "lambda: __import__('packcall').java_class";
    String futures = "('java.util.concurrent.CompletableFuture')";
    assertEquals(42, run(of + futures + ".supplyAsync(lambda: 42).join()").asLong());
    String streams = "('java.util.stream.IntStream')";
    assertEquals(4950, run(of + streams + ".range(0, 100).parallel().map(abs).sum()").asLong());
  }

  @Test
  void textEqualityAndTruthAreJavas() {
    assertEquals("s3://bucket/key/0", run("lambda u: f'{u}/0'", PLACE).asString());
    assertEquals(
        1, run("lambda us: len(set(us))", List.of(PLACE, URI.create("" + PLACE))).asLong());
    assertEquals(false, run("bool", new HashMap<>().values()).asBoolean());
  }

  @Test
  void objectsAreKeysAndComeBackAsThemselves() {
    Map<Object, Object> back = run("lambda m: m", Map.of(PLACE, Set.of(PLACE))).asMap();
    assertSame(PLACE, back.keySet().iterator().next());
    assertEquals(Set.of(PLACE), back.get(PLACE));
  }

  @Test
  void whatAMethodReturnsStaysLive() {
    List<String> names = new ArrayList<>();
    AtomicReference<List<String>> holder = new AtomicReference<>(names);
    TVMValue result = run("lambda h: (h.get().append('a'), h.get())[1]", holder);
    assertSame(names, result.asList());
    assertEquals(List.of("a"), names);
  }

  @Test
  void resultsOfMethodsReturnToJavaAsPlainValues() {
    assertEquals(
        List.of("bucket", -1L, true),
        run("lambda u: [u.getHost(), u.getPort(), u.isAbsolute()]", PLACE).asList());
  }

  @Test
  void aMethodIsAFunction() {
    Function.Callback apply = args -> args[0].asFunction().call("other").as(URI.class).getPath();
    assertEquals("/other", run("lambda u, apply: apply(u.resolve)", PLACE, apply).asString());
  }

  @Test
  void lambdasStreamsAndExceptionsHaveTheirMethods() {
    Predicate<Object> isA = "a"::equals;
    assertTrue(run("lambda p: bool(p.negate().test('b'))", isA).asBoolean());
    assertEquals(2, run("lambda s: s.skip(1).count()", Stream.of(1, 2, 3)).asLong());
    Function.Callback failing =
        args -> {
          throw new IOException("disk", new IllegalStateException("full"));
        };
    assertEquals("disk, full", run("cause_of", failing).asString());
  }

  @Test
  void aStreamClosesAtTheEndOfAWithBlock() {
    List<String> events = new ArrayList<>();
    assertEquals(1, run("first_of", Stream.of(1).onClose(() -> events.add("closed"))).asLong());
    assertEquals(List.of("closed"), events);
  }

  @Test
  void pythonsOwnThreadsMayUseThem() {
    assertEquals("/key", run("lambda u: on_a_thread(lambda: str(u.getPath()))", PLACE).asString());
  }

  @Test
  void mistakesAreErrorsOfPythons() {
    fails(
        PythonException.class,
        () -> run("lambda u: u.getHots()", PLACE),
        "AttributeError",
        "getHots");
    fails(
        PythonException.class,
        () -> run("lambda u: u.resolve(1, 2)", PLACE),
        "TypeError",
        "resolve");
  }

  @Test
  void aJavaCollectionReachesALambdaAsItself() {
    ArrayDeque<String> queue = new ArrayDeque<>();
    AtomicReference<List<String>> holder = new AtomicReference<>(new ArrayList<>());
    interface Filler {
      void fill(List<List<String>> lists, java.util.Queue<String> into);
    }
    Filler filler =
        (lists, into) -> {
          lists.get(0).add("nested");
          into.add("top");
        };
    run("lambda fill, h, q: fill([h.get()], q)", filler, holder, queue);
    assertEquals("[nested] [top]", holder.get() + " " + queue);
  }

  @Test
  void aCollectionThatMustBeCopiedCannotBeWritten() {
    interface Sizer {
      int size(List<Integer> numbers, boolean clear);
    }
    Sizer sizer =
        (numbers, clear) -> {
          if (clear) {
            numbers.clear();
          }
          return numbers.get(0);
        };
    Function use = lambda("lambda f, q, clear: f(q, clear)");
    assertEquals(7, use.call(sizer, new ArrayDeque<>(List.of(7L)), false).asLong());
    fails(
        UnsupportedOperationException.class,
        () -> use.call(sizer, new ArrayDeque<>(List.of(7L)), true));
  }

  @Test
  void writesToABytearrayComeBack() {
    Function.Callback write = args -> args[0].asBytes()[1] = (byte) 200;
    assertEquals(List.of(0L, 200L), run("lambda f: after(bytearray(2), f)", write).asList());
    assertArrayEquals(new byte[] {97}, run("lambda: bytearray(b'a')").asBytes());
  }

  @Test
  void writesToAnArrayComeBackInEveryLayout() {
    Consumer<double[][]> corner = rows -> rows[0][1] = 5;
    for (String array :
        List.of("np.zeros((2, 2))", "np.zeros((2, 2), 'f4').T", "np.zeros((2, 2), '>i2')")) {
      TVMValue after = run("lambda f: after(" + array + ", f)", corner);
      assertArrayEquals(new double[][] {{0, 5}, {0, 0}}, after.as(double[][].class), array);
    }
  }

  @Test
  void onlyWhatJavaChangedComesBack() {
    interface Writer {
      void write(long[] cells, Runnable meanwhile);
    }
    Writer writer =
        (cells, meanwhile) -> {
          cells[0] = 1;
          meanwhile.run();
        };
    for (String array : List.of("np.zeros(2, 'i8')", "np.zeros(4, 'i8')[::2]")) {
      String source = "lambda f: after(" + array + ", lambda a: f(a, lambda: a.put(1, 2)))";
      assertEquals(List.of(1L, 2L), run(source, writer).asList(), array);
    }
  }

  @Test
  void writesThatCannotComeBackAreRefused() {
    Consumer<double[]> fill = cells -> Arrays.fill(cells, 0.1);
    fails(
        PythonException.class,
        () -> run("lambda f: f(np.zeros(1, 'f4'))", fill),
        "float32",
        "float64");
    fails(
        PythonException.class,
        () -> run("lambda f: f(np.frombuffer(bytes(8)))", fill),
        "cannot be written");
  }

  @Test
  void oneBufferGivenTwiceIsOneArray() {
    BiConsumer<byte[], byte[]> bump =
        (one, other) -> {
          one[0]++;
          other[0]++;
        };
    for (String buffer : List.of("bytearray(1)", "np.zeros(1, 'int8')")) {
      assertEquals(2, run("lambda f: (b := " + buffer + ", f(b, b), b[0])[2]", bump).asLong());
    }
  }

  @Test
  void aTensorIsNoListToWriteTo() {
    Consumer<List<Long>> sort = Collections::sort;
    assertThrows(
        UnsupportedOperationException.class, () -> run("lambda f: f(np.array([2, 1]))", sort));
  }

  /** What a method gives stays a Java object. */
  public static final class Row {
    public final List<String> tags = new ArrayList<>(List.of("a", "b"));
    public final Instant at = Instant.EPOCH;
    public final BigDecimal price = new BigDecimal("1.5");
  }

  @Test
  void operatorsOnAFieldsObjectAreJPypes() {
    Hosts.python().exec("import datetime, decimal");
    Map<String, String> expected =
        Map.of(
            "r.at == datetime.datetime.fromisoformat('1970-01-01T09:00+09:00')", "True",
            "r.price == decimal.Decimal('1.5')", "True",
            "r.tags + ['c']", "[a, b, c]",
            "r.tags * 2", "[a, b, a, b]",
            "r.tags.count('a')", "1",
            "r.tags.reverse() or r.tags", "[b, a]");
    expected.forEach(
        (code, text) ->
            assertEquals(text, run("lambda r: str(" + code + ")", new Row()).asString(), code));
  }
}
