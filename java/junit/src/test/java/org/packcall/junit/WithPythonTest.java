package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.packcall.junit.Outcomes.assertMentions;

import java.util.List;
import java.util.Map;
import java.util.function.DoubleBinaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.packcall.Function;
import org.packcall.Module;
import org.packcall.Python;

/** The same tests, in this process and on workers. */
class WithPythonTest {
  interface Shop {
    double totalPrice(double price);
  }

  record Item(String name, double price) {}

  @Nested
  @WithPython(path = "src/test/python")
  class InProcess extends Contract {}

  @Nested
  @WithPython(path = "src/test/python", workers = 2)
  class OnWorkers extends Contract {}

  abstract static class Contract {
    @PythonModule("shop")
    Shop shop;

    @PythonFunction("test.each")
    Function each;

    @BeforeAll
    static void registerForTheClass(Python python) {
      python.register("test.all", args -> "all");
    }

    @BeforeEach
    void registerForTheTest(Python python) {
      python.register("test.each", args -> "each");
    }

    @Test
    void injectsFields() {
      assertEquals(10, shop.totalPrice(8));
      assertEquals("each", each.call().asString());
    }

    @Test
    void injectsParameters(
        @PythonFunction("shop.tax") Function tax,
        @PythonFunction(module = "math", value = "hypot") DoubleBinaryOperator hypot,
        @PythonModule("math") Module math) {
      assertEquals(2, tax.call(8).asDouble());
      assertEquals(5, hypot.applyAsDouble(3, 4));
      try (Function sqrt = math.getFunction("sqrt")) {
        assertEquals(3, sqrt.call(9).asDouble());
      }
    }

    @RepeatedTest(2)
    void restoresTheRegistry(Python python) {
      assertEquals("all", Function.require("test.all").call().asString());
      assertEquals(10, shop.totalPrice(8));
      assertNull(python.getFunction("test.python"));
      python.exec("import packcall\npackcall.Function.register('test.python', print)");
      python.exec("packcall.Function.remove('shop.tax')");
      python.register("test.all", args -> "changed", true);
    }

    @RepeatedTest(2)
    void fakesForOneTest(Fakes fakes) {
      assertEquals(10, shop.totalPrice(8));
      Spy tax = fakes.fake("shop.tax", args -> 100.0);
      assertEquals(108, shop.totalPrice(8));
      assertEquals(109, shop.totalPrice(9));
      assertEquals(List.of(List.of(8.0), List.of(9.0)), tax.args());
    }

    @Test
    void spiesOnKeywordsAndRecords(Python python, Fakes fakes) {
      Spy tax = fakes.spy("shop.tax");
      fakes.spy("shop.label");
      assertEquals(
          4, python.getFunction("shop.tax").args().push(8).kwarg("rate", 0.5).invoke().asDouble());
      assertEquals(List.of(new Spy.Call(List.of(8L), Map.of("rate", 0.5))), tax.calls());
      assertEquals(
          "tea: 2.0", python.getFunction("shop.label").call(new Item("tea", 2)).asString());
    }

    @Test
    void takesAnyNameAndKeepsExceptions(Python python, Fakes fakes) {
      String name = "it's\n\\ \u00e9'); raise SystemExit #";
      RuntimeException thrown = new IllegalStateException("no");
      Spy spy =
          fakes.fake(
              name,
              args -> {
                throw thrown;
              });
      assertSame(thrown, assertThrows(RuntimeException.class, python.getFunction(name)::call));
      assertEquals(1, spy.calls().size());
    }

    @Test
    void refusesToSpyOnNothing(Fakes fakes) {
      var refusal = assertThrows(IllegalArgumentException.class, () -> fakes.spy("shop.taxx"));
      assertMentions(refusal.getMessage(), "did you mean 'shop.tax'");
    }
  }
}
