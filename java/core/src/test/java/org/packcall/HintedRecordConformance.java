package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.packcall.Checks.fails;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A hinted dataclass is the same whether or not native code takes its short cut. */
class HintedRecordConformance {
  record Item(String name, double unitPrice) {}

  record Reordered(double unitPrice, String name) {}

  record Partial(String name) {}

  private final Python py = Hosts.python();

  HintedRecordConformance() {
    py.exec(
        """
        from dataclasses import dataclass
        @dataclass(frozen=True, slots=True)
        class Plain:
            name: str
            unit_price: float
        @dataclass
        class Checked:
            name: str
            unit_price: float = 9.0
            def __post_init__(self): self.name = self.name.upper()
        def show(a: Plain, untyped, many: list[Checked]): return repr([a, untyped, many])
        """);
  }

  @Test
  void eachParameterGetsItsOwnClassFromOneJavaRecord() {
    Function show = py.function("__main__", "show");
    Item item = new Item("a", 1);
    String expected =
        "[Plain(name='a', unit_price=1.0), {'name': 'a', 'unitPrice': 1.0}, [Checked(name='A',"
            + " unit_price=1.0), Checked(name='B', unit_price=9.0)]]";
    assertEquals(expected, show.call(item, item, List.of(item, new Partial("b"))).asString());
    assertEquals(
        expected,
        show.call(new Reordered(1, "a"), item, List.of(item, Map.of("name", "b"))).asString());
    assertEquals(
        expected,
        show.args()
            .push(item)
            .push(item)
            .kwarg("many", List.of(item, new Partial("b")))
            .invoke()
            .asString());
    fails(
        PythonException.class,
        () -> show.call(new Partial("a"), 0, List.of()),
        "argument 1, unit_price");
    fails(PythonException.class, () -> show.call(item, 0, List.of(item, 3)), "argument 3, [1]");
  }
}
