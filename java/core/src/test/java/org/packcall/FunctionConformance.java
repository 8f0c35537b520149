package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** The Function API. */
class FunctionConformance {
  private final Python py = Hosts.python();

  @Test
  void aFunctionRegisteredInPythonIsCalledInEveryWay() {
    py.exec("import packcall\npackcall.Function.register('fn.add', lambda a, b: a + b)");
    Function add = Function.getFunction("fn.add");
    assertEquals(3, add.pushArg(1).pushArg(2L).invoke().asLong());
    assertEquals(3, add.call(1, 2).asLong());
    assertEquals(3, add.pushArg(1).call(2).asLong());
    assertEquals(3, add.args().push(1).kwarg("b", 2).invoke().asLong());
    assertEquals(3, add.as(java.util.function.LongBinaryOperator.class).applyAsLong(1, 2));
    assertTrue(add.isResident);
    add.release();
    assertEquals("ab", add.call("a", "b").asString());
    assertEquals(add, Function.require("fn.add"));
    assertEquals(add.hashCode(), Function.get("fn.add").orElseThrow().hashCode());
    assertEquals(add.handle(), Function.require("fn.add").handle());
    assertEquals("Function(fn.add)", add.toString());
    assertTrue(Function.listNames().contains("fn.add"));
    assertTrue(Function.remove("fn.add"));
    assertFalse(Function.remove("fn.add"));
  }

  @Test
  void everyPushArgOverloadArrivesAsItsPythonType() {
    Function types = lambda("lambda *a: ' '.join(type(x).__name__ for x in a)");
    Function.Callback callback = a -> null;
    TVMValue names =
        types
            .pushArg(1)
            .pushArg(1L)
            .pushArg(1f)
            .pushArg(1d)
            .pushArg("s")
            .pushArg('c')
            .pushArg(true)
            .pushArg(new byte[0])
            .pushArg(NDArray.of(new int[1]))
            .pushArg(py.importModule("math"))
            .pushArg(types)
            .pushArg(callback)
            .pushArg(Device.cuda(1))
            .pushArg(List.of())
            .pushArg(Map.of())
            .pushNull()
            .invoke();
    assertEquals(
        "int int float float str str bool bytes ndarray module function Function Device list dict"
            + " NoneType",
        names.asString());
    assertEquals("NoneType", types.call((Object[]) null).asString());
    assertEquals(Device.cuda(1), lambda("lambda d: d").call(Device.cuda(1)).asDevice());
  }

  @Test
  void pendingArgumentsBelongToOneThreadAndOneFunction() throws Exception {
    Function sum = lambda("lambda *a: sum(a)");
    Function twice = lambda("lambda x: 2 * x");
    assertEquals(5, sum.pushArg(1).pushArg(twice.pushArg(2).invoke()).invoke().asLong());
    sum.pushArg(100);
    assertEquals(1, CompletableFuture.supplyAsync(() -> sum.pushArg(1).invoke().asLong()).get());
    assertEquals(7, sum.args().push(7).invoke().asLong());
    assertEquals(0, sum.clearArgs().invoke().asLong());

    twice.pushArg(41);
    fails(PythonException.class, () -> twice.pushArg(1).invoke(), "pushed earlier: [41, 1]");
    NDArray released = NDArray.of(new int[1]);
    released.release();
    fails(
        IllegalStateException.class,
        () -> twice.pushArg(1).pushArg(released),
        "argument 2",
        "released");
    assertEquals(2, twice.pushArg(1).invoke().asLong());
  }

  @Test
  void aRunningFunctionMayPushArgumentsOfItsOwn() {
    Function show = lambda("lambda *a: repr([each() if callable(each) else each for each in a])");
    Function.Callback inner =
        a -> {
          String result = show.pushArg("in").pushArg(2).invoke().asString();
          show.pushArg(7).pushArg("left");
          return result;
        };
    show.pushArg(1).pushArg(inner).pushArg(3).pushArg(Long.MIN_VALUE).pushArg(5.5).pushArg(6);
    assertEquals("[1, \"['in', 2]\", 3, -9223372036854775808, 5.5, 6]", show.invoke().asString());
    assertEquals("[7, 'left', 8]", show.call(8).asString());
    assertEquals("[]", show.invoke().asString());
  }

  @Test
  void numbersArriveAlikeOnTheFirstCallAndOnLaterOnes() {
    Function show = lambda("lambda *a, **named: repr([*a, *named.values()])");
    for (int count : new int[] {2, 2, 0, 9, 10, 11}) {
      List<Object> values = new ArrayList<>();
      for (int i = 0; i < count; i++) {
        values.add(i % 2 == 0 ? (Object) (long) -i : (Object) (i + 0.5));
      }
      assertEquals(values.toString(), show.call(values.toArray()).asString());
    }
    // Each of these takes as many bytes as its count of numbers would.
    assertEquals("[1, 'four']", show.call(1, "four").asString());
    assertEquals("[1, 2]", show.args().push(1).kwarg("x", 2).invoke().asString());
    Function power = lambda("lambda n: 2**n");
    assertEquals(1L << 62, power.call(62).asLong());
    assertEquals(BigInteger.ONE.shiftLeft(63), power.call(63).as(BigInteger.class));
  }

  @Test
  void oneFunctionServesManyThreads() throws Exception {
    Function add = lambda("lambda a, b: a + b");
    List<Callable<Long>> jobs = new ArrayList<>();
    for (int thread = 0; thread < 8; thread++) {
      long offset = thread;
      jobs.add(
          () ->
              java.util.stream.LongStream.range(0, 500)
                  .filter(i -> add.pushArg(i).pushArg(offset).invoke().asLong() == i + offset)
                  .count());
    }
    ExecutorService threads = Executors.newFixedThreadPool(8);
    for (Future<Long> right : threads.invokeAll(jobs)) {
      assertEquals(500, right.get());
    }
    threads.shutdown();
  }

  @Test
  void namesAreCheckedAndNotOverriddenUnlessAsked() {
    Function.register("fn.java", a -> 1);
    fails(
        IllegalArgumentException.class,
        () -> Function.register("fn.java", a -> 2),
        "already registered",
        "fn.java");
    Function.register("fn.java", a -> 3, true);
    assertEquals(3, py.eval("__import__('packcall').Function.require('fn.java')()").asLong());
    assertEquals(3, Function.require("fn.java").call().asLong());
    assertNull(Function.getFunction("fn.jaba"));
    assertTrue(Function.get("fn.jaba").isEmpty());
    fails(
        IllegalArgumentException.class,
        () -> Function.require("fn.jaba"),
        "did you mean 'fn.java'");
    fails(
        IllegalArgumentException.class, () -> Function.register("packcall.x", a -> 1), "reserved");
    fails(IllegalArgumentException.class, () -> py.function("math", "hipot"), "hypot");
    assertTrue(Function.remove("fn.java"));
  }

  @Test
  void callsNestAndFunctionsAreValues() {
    Function down = lambda("lambda f, n: 0 if n == 0 else 1 + f(f, n - 1)");
    try (Function up = Function.convertFunc(a -> down.call(a[0], a[1]))) {
      assertEquals(20, down.call(up, 20).asLong());
      try (TVMValue back = lambda("lambda f: f").call(up)) {
        assertEquals(up, back.asFunction());
      }
    }
    try (TVMValue adder = lambda("lambda n: lambda x: x + n").call(2)) {
      assertEquals(5, adder.asFunction().call(3).asLong());
      assertEquals(6, lambda("lambda d: d['f'][0](4)").call(Map.of("f", List.of(adder))).asLong());
    }
  }

  @Test
  void aCallbackTakesKeywordsOnlyIfItSaysSo() {
    Function caller = lambda("lambda f: f(1, scale=10)");
    Function.Callback scaled =
        new Function.Callback() {
          @Override
          public Object invoke(TVMValue... args) {
            return args[0];
          }

          @Override
          public Object invokeWithKeywords(TVMValue[] args, Map<String, TVMValue> keywords) {
            return args[0].asLong() * keywords.get("scale").asLong();
          }
        };
    assertEquals(10, caller.call(scaled).asLong());
    fails(
        IllegalArgumentException.class, () -> caller.pushArg(a -> 1).invoke(), "keyword", "scale");
  }

  @Test
  void releaseEndsOneHandleAndIsCounted() {
    System.gc();
    py.exec(
        "import weakref\n"
            + "class Probe:\n"
            + "  def __call__(self): return 7\n"
            + "probe = Probe(); watch = weakref.ref(probe)");
    Function original = py.eval("probe").asFunction();
    py.exec("del probe");
    Function copy = original.copy();
    assertEquals(original, copy);
    assertEquals(2, py.liveHandleSites().stream().filter(site -> site.contains("Probe")).count());
    original.release();
    original.release();
    fails(IllegalStateException.class, original::call, "released");
    assertEquals(7, copy.call().asLong());
    copy.release();
    assertTrue(py.eval("watch() is None").asBoolean());
    assertEquals(0, py.liveHandleSites().stream().filter(site -> site.contains("Probe")).count());
  }

  @Test
  void releasingDuringACallIsSafe() {
    Function caller = py.eval("lambda f: f() + 1").asFunction();
    Function.Callback releases =
        a -> {
          caller.release();
          return py.eval("1");
        };
    assertEquals(2, caller.call(releases).asLong());
    fails(IllegalStateException.class, () -> caller.call(releases), "released");
  }

  @Test
  void aReleaseReachesPythonWithoutAnotherCall() throws Exception {
    assumeFalse(Hosts.isFreeThreaded());
    CountDownLatch freed = new CountDownLatch(1);
    py.exec("class Tells:\n  def __init__(self, f): self.f = f\n  def __del__(self): self.f()");
    py.function("__main__", "Tells").call((Runnable) freed::countDown).release();
    assertTrue(freed.await(60, TimeUnit.SECONDS));
  }

  @Test
  void aDeviceTellsWhetherItIsThere() {
    assertEquals(List.of(true, false), List.of(Device.cpu().exist(), Device.cuda(999).exist()));
    assertEquals(
        List.of(true, false),
        lambda("lambda *each: [d.exist() for d in each]")
            .call(Device.cpu(), Device.cuda(999))
            .asList());
  }

  @Test
  void theNullFunctionRefusesCalls() {
    assertTrue(Function.nullFunction().isNull());
    assertEquals(0, Function.nullFunction().handle());
    fails(IllegalStateException.class, Function.nullFunction()::invoke, "null function");
    assertTrue(lambda("lambda f: f is None").call(Function.nullFunction()).asBoolean());
  }

  @Test
  void theWrongAccessorNamesBothTypes() {
    fails(UnsupportedOperationException.class, py.eval("'x'")::asLong, "long", "String");
    fails(UnsupportedOperationException.class, py.eval("True")::asLong, "long", "bool");
    fails(UnsupportedOperationException.class, py.eval("1")::asFunction, "Function", "int");
    fails(ArithmeticException.class, py.eval("2 ** 63")::asLong, "BigInteger");
  }

  @Test
  void aModuleGivesFunctionsAndAttributes() {
    Module math = py.importModule("math");
    assertEquals(5.0, math.getFunction("hypot").call(3, 4).asDouble());
    assertEquals(Math.PI, math.get("pi").asDouble());
    assertEquals(
        "ModuleNotFoundError",
        fails(PythonException.class, () -> py.importModule("no_such_module")).pythonType());
  }

  @Test
  void closingDropsHandlesAndNamesSoThatStartWorksAgain() {
    for (int round = 0; round < 2; round++) {
      Python other = Hosts.builder().start();
      other.exec("import packcall\npackcall.Function.register('fn.mine', lambda: 1)");
      Function mine = other.require("fn.mine");
      assertEquals(1, mine.call().asLong());
      other.close();
      other.close();
      fails(IllegalStateException.class, mine::call, "closed");
      fails(IllegalStateException.class, () -> other.eval("1"), "closed");
      assertNull(py.getFunction("fn.mine"));
    }
  }

  @Test
  void messagesLargerThanAFrameCrossBothWays() {
    Function through = lambda("lambda f, x: f(x)");
    Function.Callback same = a -> a[0];
    for (int size : new int[] {4070, 4090, 33_000, 3_000_000}) {
      String text = "é".repeat(size);
      assertEquals(text, through.call(same, text).asString());
    }
  }
}
