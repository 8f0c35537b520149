package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A hint counts however it is written, and by whatever way its function is reached. */
class HintsConformance {
  private record Charge(long cents) {}

  private record Refund(long cents) {}

  @BeforeAll
  static void define() {
    Hosts.python()
        .exec(
            """
            import collections, dataclasses, numpy as np
            from numpy.typing import NDArray
            class Till:
                @dataclasses.dataclass
                class Charge: cents: int
                @dataclasses.dataclass
                class Refund: cents: int
                @dataclasses.dataclass
                class Doubled:
                    cents: dataclasses.InitVar[int]
                    def __post_init__(self, cents): self.twice = 2 * cents
                def quoted(self, entry: "Refund"): return repr(entry)
                def queued(self, entries: collections.deque[Refund]): return repr(entries)
                def keyed(self, entries: collections.defaultdict[str, Refund]): return repr(entries["a"])
                def doubled(self, entry: Doubled): return entry.twice
            def till_kinds(rows: list[Till.Charge | Till.Refund]): return [type(row).__name__ for row in rows]
            def floats_first(x: NDArray[np.float32] | NDArray[np.int64]): return str(x.dtype)
            def ints_first(x: NDArray[np.int64] | NDArray[np.float32]): return str(x.dtype)
            def doubles(x: NDArray[np.float64]): return x.tolist()
            """);
  }

  @Test
  void inBatchedFunctionsAndModels() {
    Python py = Hosts.python();
    List<Record> rows = List.of(new Refund(5), new Charge(5));
    List<String> kinds = List.of("Refund", "Charge");
    Function plain = py.function("__main__", "till_kinds");
    try (BatchedFunction named =
            BatchedFunction.of(py, "__main__:till_kinds", Batching.defaults());
        BatchedFunction given = BatchedFunction.of(py, plain, Batching.defaults());
        Model model = Model.load(py, "__main__:till_kinds")) {
      assertEquals(kinds, named.call(rows).asList());
      assertEquals(kinds, given.call(rows).asList());
      assertEquals(Map.of("output", kinds), model.call(Map.of("rows", rows)));
    }
  }

  @Test
  void inLessCommonForms() {
    Refund one = new Refund(1);
    assertEquals("Till.Refund(cents=1)", lambda("Till().quoted").call(one).asString());
    assertEquals("Till.Refund(cents=1)", lambda("Till().keyed").call(Map.of("a", one)).asString());
    assertEquals(
        "deque([Till.Refund(cents=1)])", lambda("Till().queued").call(List.of(one)).asString());
    assertEquals(2, lambda("Till().doubled").call(one).asLong());
  }

  @Test
  void theOrderOfDtypesDecidesNothingAndNoIntegerIsRounded() {
    for (String name : List.of("floats_first", "ints_first")) {
      assertEquals("int64", lambda(name).call(List.of(1)).asString());
      assertEquals("int64", lambda(name).call(List.of(16_777_217)).asString());
      assertEquals("float32", lambda(name).call(List.of(1.0)).asString());
    }
    assertEquals(List.of(0x1p53), lambda("doubles").call(List.of(1L << 53)).asList());
    fails(PythonException.class, () -> lambda("doubles").call(List.of((1L << 53) + 1)), "lose");
  }
}
