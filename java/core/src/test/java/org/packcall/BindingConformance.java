package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.packcall.ValueChecks.assertRefused;
import static org.packcall.ValueChecks.defineModule;

import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntBinaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.packcall.internal.bind.Callbacks;

/** Functions, modules and objects as interfaces, and Java lambdas and methods as functions. */
class BindingConformance {
  record Page<T>(List<T> items, Optional<Page<T>> next) {}

  record Hit(String docId, float score) {}

  interface Source<T> {
    List<T> echo(List<? extends T> items);
  }

  interface Api extends Source<Short> {
    int addNumbers(int a, int b);

    String describe(boolean z, byte b, char c, short s, int i, long j, float f, double d);

    @PythonName("echo")
    Map<String, List<Hit>> echoHits(Map<String, List<Hit>> hits);

    @PythonName("echo")
    Page<Hit> echoPage(Page<Hit> page);

    @PythonName("echo")
    CompletableFuture<Hit> later(Hit hit);

    @PythonName("echo")
    Set<Float> asFloats(Set<Double> values);

    String join(@Keyword("sep") String separator, int... parts);

    Stream<Integer> countTo(int limit);

    @PythonName("count_to")
    Iterator<Integer> counting(int limit);

    String version();

    @PythonName("Counter")
    Counter newCounter(long start);

    long totalOf(Counter counter);

    LongBinaryOperator adder();

    void fail();

    default int twice(int value) {
      return addNumbers(value, value);
    }
  }

  interface Counter extends AutoCloseable {
    long add(long amount);

    long total();

    @Override
    void close();
  }

  interface Misspelt {
    int addNumber(int a, int b);
  }

  interface TooMany {
    int addNumbers(int a, int b, int c);
  }

  interface WrongKeyword {
    String join(@Keyword("separator") String separator);
  }

  /** Reached by reflection. */
  public static final class Overloaded {
    public static String pick(long value) {
      return "long";
    }

    public static String pick(double value) {
      return "double";
    }

    public static String pick(Hit value) {
      return "record";
    }

    public static String pick(Object value) {
      return "object";
    }

    public static String pick(String first, int... rest) {
      return "varargs " + rest.length;
    }
  }

  private static final Python py = Hosts.python();
  private static Module module;
  private static Api api;

  @BeforeAll
  static void define() {
    module =
        defineModule(
            "binding_under_test",
            """
            version = '1.2'
            def add_numbers(a, b): return a + b
            def describe(*args): return repr(args)
            def echo(value): return value
            def join(*parts, sep): return sep.join(map(str, parts))
            def count_to(limit): yield from range(limit)
            def total_of(counter): return counter.total
            def adder(): return add_numbers
            def fail(): raise KeyError('lost')
            def apply(function, *args): return function(*args)

            class Counter:
                def __init__(self, total): self.total = total
                def __call__(self, a, b): return a * b
                def add(self, amount): self.total += amount; return self.total
                def close(self): self.total = -self.total
            """);
    api = module.as(Api.class);
  }

  private static TVMValue apply(Object... functionAndArgs) {
    return module.getFunction("apply").call(functionAndArgs);
  }

  @Test
  void methodsFindTheirFunctions() {
    assertEquals(3, api.addNumbers(1, 2));
    assertEquals(8, api.twice(4));
    assertEquals("1.2", api.version());
    assertEquals(3, api.adder().applyAsLong(1, 2));
    assertEquals("1-2", api.join("-", 1, 2));
    assertEquals(
        "(True, -1, 'c', 2, 3, 4, 0.5, 6.5)",
        api.describe(true, (byte) -1, 'c', (short) 2, 3, 4, 0.5f, 6.5));
    assertEquals("KeyError", assertThrows(PythonException.class, api::fail).pythonType());
    assertRefused(() -> api.addNumbers(Integer.MAX_VALUE, 1), "result", "2147483648", "int");
  }

  @Test
  void genericResultsHaveTheirDeclaredTypes() {
    Hit hit = new Hit("a", 0.1f);
    Page<Hit> page =
        new Page<>(List.of(hit), Optional.of(new Page<>(List.of(hit), Optional.empty())));
    assertEquals(List.of((short) 1), api.echo(List.of((short) 1)));
    assertEquals(Map.of("q", List.of(hit)), api.echoHits(Map.of("q", List.of(hit))));
    assertEquals(page, api.echoPage(page));
    assertEquals(hit, api.later(hit).join());
    assertEquals(1, api.counting(5).next() + 1);
    try (Stream<Integer> numbers = api.countTo(3)) {
      assertEquals(List.of(0, 1, 2), numbers.toList());
    }
    assertRefused(() -> api.asFloats(Set.of(1.0, Math.nextUp(1.0))), "would be lost");
  }

  @Test
  void onlyHandlesThatAreReturnedAreOwned() {
    interface Tensors {
      @PythonName("abs")
      void discard(float[] values);

      @PythonName("abs")
      float[] copied(float[] values);

      @PythonName("abs")
      NDArray kept(float[] values);
    }
    // A Python of its own, where no other test's handles come and go.
    try (Python own = Hosts.builder().start()) {
      Tensors tensors = own.bind("builtins", Tensors.class);
      tensors.discard(new float[1]);
      assertArrayEquals(new float[] {1}, tensors.copied(new float[] {-1}));
      assertEquals(0, own.liveHandles());
      try (NDArray kept = tensors.kept(new float[] {-2})) {
        assertArrayEquals(new float[] {2}, kept.asFloatArray());
        assertEquals(1, own.liveHandles());
      }
      assertEquals(0, own.liveHandles());
    }
  }

  @Test
  void mistakesFailAtBinding() {
    assertRefused(() -> module.as(Misspelt.class), "Misspelt.addNumber", "add_numbers");
    assertRefused(() -> module.as(TooMany.class), "TooMany.addNumbers", "3 argument");
    assertRefused(() -> module.as(WrongKeyword.class), "WrongKeyword.join");
    Function add = module.getFunction("add_numbers");
    assertRefused(() -> add.as(DoubleUnaryOperator.class), "applyAsDouble", "1 argument");
    assertRefused(() -> add.as(Api.class), "one abstract method");
  }

  @Test
  void functionsBindToFunctionalInterfaces() {
    Function add = module.getFunction("add_numbers");
    assertEquals(3, add.as(LongBinaryOperator.class).applyAsLong(1, 2));
    assertEquals(0.5, module.getFunction("echo").as(DoubleUnaryOperator.class).applyAsDouble(0.5));
    try (Function local = Function.convertFunc(args -> args[0].asLong() - args[1].asLong());
        TVMValue callable = module.getFunction("Counter").call(0)) {
      assertEquals(-1, local.as(IntBinaryOperator.class).applyAsInt(1, 2));
      assertEquals(6, callable.as(IntBinaryOperator.class).applyAsInt(2, 3));
    }
  }

  @Test
  void boundCallsLeavePendingArgumentsAlone() {
    Function add = module.getFunction("add_numbers");
    add.pushArg(10);
    assertEquals(3, add.as(LongBinaryOperator.class).applyAsLong(1, 2));
    assertEquals(11, add.call(1).asLong());
  }

  @Test
  void objectsBindAndClose() {
    try (ObjectRef object = module.getFunction("Counter").call(1).asObjectRef()) {
      Counter counter = object.copy().as(Counter.class);
      assertEquals(3, counter.add(2));
      assertEquals(3, counter.total());
      counter.close();
      counter.close();
      assertEquals(-3, object.get("total").asLong());
      assertThrows(IllegalStateException.class, counter::total);
    }
  }

  @Test
  void aBoundObjectGoesBackAsItself() {
    try (Counter counter = api.newCounter(5)) {
      assertEquals(5, api.totalOf(counter));
    }
  }

  @Test
  void lambdasGetTheirDeclaredTypesAndRunOnce() {
    AtomicInteger runs = new AtomicInteger();
    java.util.function.Function<Integer, Integer> next = value -> value + runs.incrementAndGet();
    assertEquals(2, apply(next, 1).asLong());
    assertRefused(() -> apply(next, 1L << 40), "argument 1", "int");
    BiFunction<Object, Short, String> mixed =
        (any, small) -> runs.incrementAndGet() + any.getClass().getSimpleName() + small;
    assertEquals("2Long7", apply(mixed, 1, 7).asString());
    BiFunction<Float, Hit, Float> scale = (factor, hit) -> factor * hit.score();
    assertEquals(1.0, apply(scale, 2, Map.of("doc_id", "a", "score", 0.5)).asDouble());
    assertSame(next, module.getFunction("echo").call(next).as(java.util.function.Function.class));
    assertRefused(() -> apply(next), "1 argument(s), not 0");
  }

  @Test
  void aLambdasOwnFailedCastIsNotRetried() {
    AtomicInteger runs = new AtomicInteger();
    UnaryOperator<Object> broken = value -> runs.incrementAndGet() + (Integer) value;
    assertThrows(ClassCastException.class, () -> apply(broken, 1));
    assertEquals(1, runs.get());
  }

  @Test
  void theBestOverloadIsChosenForEachCall() {
    Function.Callback pick = Callbacks.ofMethod(Overloaded.class, "pick", true);
    assertEquals("long", apply(pick, 1).asString());
    assertEquals("double", apply(pick, 1.0).asString());
    assertEquals("record", apply(pick, new Hit("a", 1)).asString());
    assertEquals("object", apply(pick, true).asString());
    assertEquals("varargs 2", apply(pick, "a", 1, 2).asString());
    assertRefused(() -> apply(pick), "no overload");
    assertEquals("b", apply(Callbacks.ofMethod(List.of("a", "b"), "get", false), 1).asString());
    assertRefused(() -> Callbacks.adapt("text"), "no functional interface");
  }
}
