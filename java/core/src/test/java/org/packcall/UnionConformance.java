package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.packcall.Checks.fails;
import static org.packcall.ValueChecks.assertRefused;
import static org.packcall.ValueChecks.defineModule;

import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A union's case is chosen by name, then by fit, and never by its place in the union. */
class UnionConformance {
  sealed interface Move {}

  record Push(long steps) implements Move {}

  record Pull(long steps) implements Move {}

  enum Turn implements Move {
    LEFT,
    U
  }

  enum Side implements Move {
    LEFT,
    U,
    TOP
  }

  record Shove(long steps) {}

  @TypeKey("unions_under_test.Pull")
  record Keyed(long steps) {}

  record Plan(Move first, List<Move> rest) {}

  @TypeKey("unions.Declared")
  record Declared(Move first) {}

  record Point(long y, long x) {}

  sealed interface Place {
    record Point(long y, long x) implements Place {}

    record Size(long y, long x) implements Place {}
  }

  sealed interface Twins {}

  interface Old {
    record Push(long steps) implements Twins {}
  }

  interface New {
    record Push(long steps) implements Twins {}
  }

  sealed interface Outcome<T> {}

  record Done<T>(T value) implements Outcome<T> {}

  interface Results {
    List<Move> echo(List<Move> moves);

    Outcome<Integer> done();
  }

  private static Module module;

  @BeforeAll
  static void define() {
    module =
        defineModule(
            "unions_under_test",
            """
            import enum, packcall, pydantic
            from collections.abc import Callable, Iterable, Iterator
            from dataclasses import dataclass
            from typing import *

            @dataclass(frozen=True)
            class Push: steps: int
            @dataclass(frozen=True)
            class Pull: steps: int
            Turn = enum.Enum('Turn', 'LEFT U')
            Side = enum.Enum('Side', 'LEFT U TOP')
            Move = Push | Pull | Turn | Side

            @dataclass
            class Plan:
                first: Move
                rest: list[Move]
            class TuplePlan(NamedTuple):
                first: Move
                rest: list[Move]
            class DictPlan(TypedDict):
                first: Move
                rest: list[Move]
            class ModelPlan(pydantic.BaseModel):
                first: Move
                rest: list[Move]
            @packcall.typed_object('unions.Declared')
            class Declared: first: Move
            T = TypeVar('T')
            @dataclass
            class Done(Generic[T]): value: T
            class Point(NamedTuple):
                x: int
                y: int
            class New:
                @dataclass
                class Push: steps: int

            def showing(hint):
                def show(value: eval(hint)):
                    return repr(list(value) if isinstance(value, Iterator) else value)
                return show
            def spread(*moves: Move, **named: Move): return repr((moves, named))
            def echo(moves: list[Move]): return moves
            def done(): return Done(1)
            def evaluate(text): return eval(text)
            def ask(supplier):
                packcall.Function.register('unions.ask', supplier)
                try: return repr(packcall.Function.get_boxed('unions.ask', Callable[[], Move])())
                finally: packcall.Function.remove('unions.ask')
            class Robot:
                def go(self, move: Move): return repr(move)
            """);
  }

  private static String arriving(String hint, Object value) {
    try (TVMValue show = module.getFunction("showing").call(hint)) {
      return show.asFunction().args().push(value).invoke().asString();
    }
  }

  private static TVMValue evaluate(String expression) {
    return module.getFunction("evaluate").call(expression);
  }

  @Test
  void theNameDecides() {
    assertEquals("Pull(steps=1)", arriving("Push | Pull", new Pull(1)));
    assertEquals("Pull(steps=1)", arriving("Push | None | Pull", new Keyed(1)));
    assertEquals("New.Push(steps=1)", arriving("Push | New.Push", new New.Push(1)));
    assertEquals("Pull(steps=1)", arriving("dict | Any | Pull", new Pull(1)));
    assertEquals("<Side.LEFT: 1>", arriving("str | Turn | Side", Side.LEFT));
    assertEquals(
        "[<Side.U: 2>, 'U', <Turn.U: 2>]",
        arriving("list[Turn | Side | str]", List.of(Side.U, "U", Turn.U)));
  }

  @Test
  void itDecidesAtAnyDepth() {
    Pull pull = new Pull(1);
    assertEquals("[Pull(steps=1)]", arriving("list[Push] | list[Pull]", List.of(pull)));
    assertEquals("{Pull(steps=1): 2}", arriving("dict[Move, int]", Map.of(pull, 2)));
    assertEquals("{Pull(steps=1)}", arriving("set[Move]", Set.of(pull)));
    assertEquals("[Pull(steps=1)]", arriving("Iterable[Move]", Stream.of(pull)));
    assertEquals("[Pull(steps=1)]", arriving("Iterator[Move]", List.of(pull).iterator()));
    assertEquals("Declared(first=Pull(steps=1))", arriving("Any", new Declared(pull)));
    assertEquals(
        "Done(value=Pull(steps=1))", arriving("Done[Push] | Done[Pull]", new Done<>(pull)));
    for (String holder : List.of("Plan", "TuplePlan", "DictPlan", "ModelPlan")) {
      String shown = arriving(holder, new Plan(pull, List.of(Side.LEFT, pull)));
      assertEquals("Pull Side Pull", shown.replaceAll(".*?(Pu..|Side|Turn)|.+", "$1 ").strip());
    }
  }

  @Test
  void itDecidesHoweverTheValueIsPassed() {
    Pull pull = new Pull(1);
    assertEquals(
        "((Pull(steps=1),), {'then': Pull(steps=1)})",
        module.getFunction("spread").args().push(pull).kwarg("then", pull).invoke().asString());
    try (ObjectRef robot = evaluate("Robot()").asObjectRef()) {
      assertEquals("Pull(steps=1)", robot.call("go", pull).asString());
    }
    assertEquals(
        "Pull(steps=1)", module.getFunction("ask").call((Supplier<Move>) () -> pull).asString());
  }

  @Test
  void withNoNameExactlyOneCaseMustFit() {
    assertEquals("Push(steps=1)", arriving("Plan | Push | str", new Shove(1)));
    assertEquals("<Side.TOP: 3>", arriving("Turn | Side", "TOP"));
    assertEquals("{'steps': 1}", arriving("Push | dict", Map.of("steps", 1)));
    fails(PythonException.class, () -> arriving("Move", new Shove(1)), "Shove", "Push or Pull");
    fails(PythonException.class, () -> arriving("Move", Map.of("steps", 1)), "Push or Pull");
    fails(PythonException.class, () -> arriving("Move", "LEFT"), "Turn or Side");
    fails(PythonException.class, () -> arriving("Push | dict", new Pull(1)), "Push or dict");
    fails(
        PythonException.class,
        () -> arriving("list[Push] | list[Pull]", List.of(new Pull(1), new Pull(2), new Push(3))),
        "no case");
  }

  @Test
  void anUnhintedValueStaysPlain() {
    Function types = Checks.lambda("lambda *values: repr([type(each) for each in values])");
    assertEquals("[<class 'dict'>, <class 'str'>]", types.call(new Pull(1), Side.U).asString());
  }

  @Test
  void namedFieldsAreNotMatchedByPosition() {
    assertEquals("{Point(x=2, y=1)}", arriving("set[Point]", Set.of(new Point(1, 2))));
    assertEquals(new Point(1, 2), evaluate("Point(x=2, y=1)").as(Point.class));
    assertEquals(List.of(2L, 1L), evaluate("Point(x=2, y=1)").asList());
  }

  @Test
  void aSealedInterfaceGoesByNameToo() {
    assertEquals(new Place.Point(1, 2), evaluate("Point(x=2, y=1)").as(Place.class));
    assertEquals(new New.Push(1), evaluate("New.Push(1)").as(Twins.class));
    assertEquals(Side.TOP, evaluate("'TOP'").as(Move.class));
    assertEquals(new Done<>(1), module.as(Results.class).done());
    assertRefused(() -> evaluate("Push(1)").as(Twins.class), "fits 2");
    assertRefused(() -> evaluate("'LEFT'").as(Move.class), "fits 2");
  }

  @Test
  void randomCasesComeBackAsThemselves() {
    Results results = module.as(Results.class);
    Random random = new Random(14);
    for (int round = 0; round < 50; round++) {
      List<Move> all = List.of(new Push(round), new Pull(round), Turn.U, Side.U, Side.LEFT);
      List<Move> moves = random.ints(random.nextInt(9), 0, all.size()).mapToObj(all::get).toList();
      assertEquals(moves, results.echo(moves));
    }
  }
}
