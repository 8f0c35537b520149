package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.packcall.Checks.fails;
import static org.packcall.ValueChecks.assertRefused;
import static org.packcall.ValueChecks.defineModule;

import java.io.Serializable;
import java.net.URI;
import java.nio.file.FileSystems;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Queue;
import java.util.Random;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What can leave one language can come back to it. */
class RoundTripConformance {
  record Bill(YearMonth due, Map<YearMonth, List<Optional<YearMonth>>> history) {}

  record Units(Map<TimeUnit, List<TimeUnit>> units) {}

  record Waiting(Queue<Integer> numbers) {}

  record Kinds(
      EnumSet<TimeUnit> set,
      EnumMap<TimeUnit, Integer> map,
      CopyOnWriteArrayList<Integer> list,
      Properties properties) {}

  private static Module module;

  @BeforeAll
  static void define() {
    module =
        defineModule(
            "round_trips",
            """
            import enum, packcall, types
            from dataclasses import dataclass
            from datetime import *
            from zoneinfo import ZoneInfo

            class Sku:
                def __init__(self, text): self.number = int(text)
                def __repr__(self): return f'Sku({self.number})'
            packcall.register_converter(Sku, 'shop.Sku', lambda sku: str(sku.number), Sku)
            Grade = enum.Enum('Grade', 'A B')
            packcall.register_converter(Grade, 'shop.Grade', lambda g: -g.value, lambda n: Grade(-n))
            Access = enum.Flag('Access', 'READ WRITE')
            class Unit(str, enum.Enum):
                DAYS = 'HOURS'
                HOURS = 'DAYS'
            @dataclass
            class Units: units: dict
            def name_of(unit: Unit): return unit.name
            @dataclass
            class Line:
                skus: dict[str, list[Sku | None]]
                grade: Grade

            class Renamed(tzinfo):
                key = 'Mars/Olympus'
                def utcoffset(self, _): return timedelta(hours=2)

            def echo(value): return value
            def evaluate(text): return eval(text)
            def show_line(line: Line): return repr(line)
            def is_full(access: Access): return access == Access.READ | Access.WRITE
            def clock(moment): return moment.isoformat()
            """);
  }

  private static TVMValue call(String name, Object argument) {
    return module.getFunction(name).args().push(argument).invoke();
  }

  private static TVMValue evaluate(String expression) {
    return call("evaluate", expression);
  }

  @Test
  void aConverterWithOnlyAJavaHalf() {
    Converters.register(YearMonth.class, YearMonth::toString, p -> YearMonth.parse(p.asString()));
    YearMonth may = YearMonth.of(2024, 5);
    assertEquals("2024-05", call("echo", may).as(Object.class));
    assertEquals(may, call("echo", may).as(YearMonth.class));
    Bill bill = new Bill(may, Map.of(may, List.of(Optional.of(may), Optional.empty())));
    assertEquals(bill, call("echo", bill).as(Bill.class));
    assertRefused(() -> evaluate("['May']").as(YearMonth[].class), "[0]", "YearMonth");
  }

  @Test
  void aConverterWithOnlyAPythonHalf() {
    Object line = evaluate("dict(skus={'a': [Sku(7), None]}, grade=Grade.B)").as(Object.class);
    assertEquals(-2L, ((Map<?, ?>) line).get("grade"));
    assertEquals(
        "Line(skus={'a': [Sku(7), None]}, grade=<Grade.B: 2>)", call("show_line", line).asString());
    Object bad = Map.of("skus", Map.of("a", List.of("x")), "grade", -1);
    fails(PythonException.class, () -> call("show_line", bad), "skus['a'][0]", "Sku");
  }

  @Test
  void enumsInContainersKeepTheirNames() {
    try (TVMValue value = evaluate("Units({Unit.DAYS: [Unit.HOURS]})")) {
      assertEquals(Map.of(TimeUnit.DAYS, List.of(TimeUnit.HOURS)), value.as(Units.class).units());
      assertEquals(Map.of("units", Map.of("HOURS", List.of("DAYS"))), value.asMap());
    }
    assertEquals(List.of("HOURS"), evaluate("[Unit.DAYS]").as(Serializable.class));
    assertEquals("DAYS", call("name_of", TimeUnit.DAYS).asString());
    fails(PythonException.class, () -> call("name_of", "HOURS"), "value of DAYS");
  }

  @Test
  void combinedFlags() {
    Object both = evaluate("Access.READ | Access.WRITE").as(Object.class);
    assertEquals(true, call("is_full", both).asBoolean());
  }

  @Test
  void everyZoneOfJavasKeepsItsClockAndComesBack() {
    TreeSet<String> names = new TreeSet<>(ZoneId.getAvailableZoneIds());
    names.addAll(List.of("GMT+2", "UT", "Z", "-03:30"));
    Random random = new Random(14);
    for (String name : names) {
      Instant instant = Instant.ofEpochSecond(random.nextLong(-4_000_000_000L, 4_000_000_000L));
      ZonedDateTime time = instant.atZone(ZoneId.of(name));
      assertEquals(time, call("echo", time).as(Object.class));
    }
    ZonedDateTime old = ZonedDateTime.parse("2024-01-01T00:00-05:00[SystemV/EST5]");
    assertEquals("2024-01-01T00:00:00-05:00", call("clock", old).asString());
  }

  @Test
  void everyZoneOfPythonsKeepsTheInstant() {
    Map.of(
            "datetime(2024, 1, 1, tzinfo=Renamed())", "2023-12-31T22:00:00Z",
            "datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=20)))", "2023-12-31T04:00:00Z",
            "datetime(2024, 1, 1, tzinfo=timezone(-timedelta(seconds=0.5)))",
                "2024-01-01T00:00:00.5Z",
            "datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo('Europe/Paris'))",
                "2024-10-27T01:30:00Z",
            "datetime(2024, 3, 31, 2, 30, tzinfo=ZoneInfo('Europe/Paris'))", "2024-03-31T01:30:00Z")
        .forEach(
            (source, instant) ->
                assertEquals(Instant.parse(instant), evaluate(source).as(Instant.class), source));
  }

  @Test
  void theEndsOfPythonsYears() {
    for (Object time :
        List.of(
            OffsetDateTime.parse("0001-01-01T00:00+01:00"),
            OffsetDateTime.parse("9999-12-31T23:59-01:00"),
            ZonedDateTime.parse("9999-12-31T23:59-05:00[America/New_York]"))) {
      assertEquals(time, call("echo", time).as(Object.class));
    }
  }

  @Test
  void otherClassesOfCollection() {
    Properties properties = new Properties();
    properties.setProperty("a", "b");
    Kinds kinds =
        new Kinds(
            EnumSet.of(TimeUnit.DAYS),
            new EnumMap<>(Map.of(TimeUnit.HOURS, 1)),
            new CopyOnWriteArrayList<>(List.of(2)),
            properties);
    assertEquals(kinds, call("echo", kinds).as(Kinds.class));
    Waiting waiting = new Waiting(new ArrayDeque<>(List.of(3)));
    assertEquals(3, call("echo", waiting).as(Waiting.class).numbers().peek());
  }

  @Test
  void aPathOfAnotherFileSystemIsRefused() {
    Object inImage = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules");
    assertRefused(() -> call("echo", inImage), "another file system");
  }

  @Test
  void aFunctionEqualsItself() {
    Function clock = module.getFunction("clock");
    try (TVMValue back = call("echo", clock)) {
      assertEquals(clock, back);
      assertEquals(clock.hashCode(), back.hashCode());
      assertNotEquals(module.getFunction("echo"), back);
    }
  }

  @Test
  void aModuleEqualsItself() {
    try (TVMValue back = call("echo", module);
        TVMValue namesake = evaluate("types.ModuleType('round_trips')")) {
      assertEquals(module, back);
      assertEquals(module.hashCode(), back.hashCode());
      assertNotEquals(module, namesake);
    }
  }
}
