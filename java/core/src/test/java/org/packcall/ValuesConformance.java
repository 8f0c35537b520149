package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.ValueChecks.assertRefused;
import static org.packcall.ValueChecks.defineModule;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Currency;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The conversion table, in both directions. */
class ValuesConformance {
  record Item(String name, int price) {}

  record Order(long id, List<Item> items, Optional<String> giftNote) {}

  enum Colour {
    RED,
    DARK_GREEN {}
  }

  private static final Python py = Hosts.python();
  private static Module module;

  @BeforeAll
  static void define() {
    module =
        defineModule(
            "values_under_test",
            """
            import collections, datetime as dt, decimal, enum, fractions, json, pathlib, uuid
            import numpy as np
            import packcall

            def echo(value): return value
            def show(*args, **kwargs): return repr(args[0] if len(args) == 1 and not kwargs else (args, kwargs))
            def evaluate(text): return eval(text)
            def dumps(value): return json.dumps(value)
            def is_true(callback): return callback() is True
            def is_str(callback): return type(callback()) is str

            class Callable:
                def __call__(self, x): return x + 1

            class Level(enum.IntEnum):
                RED = 7

            class Money:
                def __init__(self, code): self.code = code

            def code_of(money): return type(money).__name__ + ' ' + money.code
            packcall.register_converter(Money, 'java.util.Currency', lambda m: m.code, Money)

            def nested(depth):
                value = 1
                for _ in range(depth): value = [value]
                return value

            def cycle():
                value = {}
                value['self'] = [value]
                return value
            """);
  }

  private static TVMValue call(String name, Object argument) {
    return module.getFunction(name).args().push(argument).invoke();
  }

  private static Object echo(Object value) {
    return call("echo", value).as(Object.class);
  }

  private static String show(Object value) {
    return call("show", value).asString();
  }

  private static TVMValue evaluate(String expression) {
    return call("evaluate", expression);
  }

  @Test
  void stringsComeBackTheSame() {
    for (String text :
        List.of(
            "",
            "a\0b",
            "😀",
            "😀".substring(0, 1),
            "😀".substring(1),
            "\ufeffx",
            "é".repeat(9000))) {
      assertEquals(text, echo(text));
    }
    assertEquals("'😀'", show("😀"));
    assertEquals("'x'", show('x'));
    assertEquals('x', evaluate("'x'").as(char.class));
    assertRefused(() -> evaluate("'😀'").as(char.class), "one char");
  }

  @Test
  void booleansAreNotNumbers() {
    assertEquals("[True, 1]", show(List.of(true, 1)));
    assertEquals(List.of(true, 1L), evaluate("[True, 1]").asList());
    assertRefused(() -> evaluate("True").as(int.class), "expected int", "bool");
    assertRefused(() -> evaluate("1").as(boolean.class), "expected boolean");
    assertTrue(call("is_true", (Supplier<Boolean>) () -> true).asBoolean());
    assertTrue(call("is_str", (Supplier<String>) () -> "x").asBoolean());
  }

  @Test
  void integersAreExact() {
    for (String digits :
        List.of(
            "2147483648", "9223372036854775808", "-9223372036854775809", "1" + "0".repeat(30))) {
      assertEquals(new BigInteger(digits), evaluate(digits).as(BigInteger.class));
      assertEquals(digits, show(new BigInteger(digits)));
    }
    assertEquals(Long.MIN_VALUE, evaluate("-2**63").asLong());
    assertThrows(ArithmeticException.class, () -> evaluate("2**63").asLong());
    assertRefused(() -> evaluate("2**63").as(long.class), "9223372036854775808", "long");
    assertRefused(() -> evaluate("2**31").as(int.class), "2147483648", "int");
    assertRefused(() -> evaluate("128").as(byte.class), "128", "byte");
    assertEquals((short) -32768, evaluate("-32768").as(short.class));
    assertRefused(() -> evaluate("1.5").as(long.class), "expected long");
    assertRefused(() -> evaluate("None").as(int.class), "None");
    assertNull(evaluate("None").as(Integer.class));
  }

  @Test
  void floatsKeepTheirBits() {
    for (double value :
        new double[] {Double.NaN, -0.0, Double.MIN_VALUE, Double.NEGATIVE_INFINITY}) {
      assertEquals(value, echo(value));
    }
    assertEquals(0.1f, evaluate("0.1").as(float.class));
    assertEquals(Float.NaN, evaluate("float('nan')").as(float.class));
    assertEquals(0x1p53, evaluate("2**53").as(double.class));
    assertRefused(() -> evaluate("2**53 + 1").as(double.class), "does not fit in double");
    assertRefused(() -> evaluate("2**63 - 1").as(double.class), "does not fit in double");
    assertRefused(() -> evaluate("2**24 + 1").as(float.class), "does not fit in float");
    assertRefused(() -> evaluate("1e300").as(float.class), "does not fit in float");
  }

  @Test
  void numpyScalarsCountAsTheirPlainKin() {
    assertEquals(
        List.of(true, BigInteger.ONE.shiftLeft(63), 0.5, 200L, 1.5, "s"),
        evaluate(
                "[np.bool_(True), np.uint64(2**63), np.float32(0.5), np.uint8(200),"
                    + " np.float16(1.5), np.str_('s')]")
            .asList());
  }

  @Test
  void otherObjectsStayThemselves() {
    try (TVMValue third = evaluate("fractions.Fraction(1, 3)");
        TVMValue callable = evaluate("Callable()")) {
      assertInstanceOf(ObjectRef.class, third);
      assertEquals("Fraction(1, 3)", show(third));
      assertInstanceOf(ObjectRef.class, callable);
      assertEquals(3, callable.asFunction().call(2).asLong());
    }
    StringBuilder builder = new StringBuilder();
    assertSame(builder, echo(builder));
  }

  @Test
  void aMapIsADictAndKeywordsAreExplicit() {
    assertEquals("{'a': 1}", show(Map.of("a", 1)));
    assertEquals(
        "((1,), {'a': 2})",
        module.getFunction("show").args().push(1).kwarg("a", 2).invoke().asString());
  }

  @Test
  void containersFollowTheTable() {
    assertEquals("['a', None]", show(new String[] {"a", null}));
    assertEquals("{1}", show(Set.of(1)));
    assertEquals("{(1, 2): b'x'}", show(Map.of(List.of(1, 2), new byte[] {'x'})));
    assertEquals(
        "[1, None, 2]", show(List.of(Optional.of(1), Optional.empty(), OptionalInt.of(2))));
    assertEquals(Map.of(List.of(1L, 2L), Set.of(3L)), evaluate("{(1, 2): frozenset([3])}").asMap());
    assertArrayEquals(new byte[0], (byte[]) echo(new byte[0]));
    assertArrayEquals(new int[][] {{1}, {}}, evaluate("[[1], ()]").as(int[][].class));
  }

  @Test
  void keysThatWouldMergeAreRefused() {
    assertRefused(RuntimeException.class, () -> echo(Map.of(1L, "a", true, "b")), "key");
    assertThrows(RuntimeException.class, () -> echo(Set.of(1L, 1.0)));
  }

  @Test
  void recordsAreDictsThatJsonTakes() {
    Order order = new Order(7, List.of(new Item("tea", 3)), Optional.empty());
    assertEquals(
        "[{\"id\": 7, \"items\": [{\"name\": \"tea\", \"price\": 3}], \"giftNote\": null}]",
        call("dumps", List.of(order)).asString());
    assertEquals(order, call("echo", order).as(Order.class));
    assertEquals(new Item("a", 1), evaluate("('a', 1)").as(Item.class));
    assertEquals(
        Optional.of("hi"),
        evaluate("dict(id=1, items=[], gift_note='hi')").as(Order.class).giftNote());
    assertEquals(Optional.empty(), evaluate("dict(id=1, items=[])").as(Order.class).giftNote());
  }

  @Test
  void aMisfitNamesItsPath() {
    String good = "dict(name='a', price=1)";
    assertRefused(
        () ->
            evaluate("dict(id=1, items=[" + good + "] * 3 + [dict(name='a', price=2**40)])")
                .as(Order.class),
        "items[3].price",
        "does not fit in int");
    assertRefused(
        () -> evaluate("dict(id=1, items=[dict(name='a')])").as(Order.class),
        "items[0].price",
        "needs");
    java.util.function.BiFunction<String, Order, Long> id = (text, order) -> order.id();
    try (TVMValue caller =
        evaluate("lambda f: f('x', dict(id=1, items=[dict(name='a', price='free')]))")) {
      assertRefused(() -> caller.asFunction().call(id), "argument 2, items[0].price");
    }
    assertRefused(
        () -> echo(Map.of("when", List.of(Instant.MAX))), "argument 1, [\"when\"][0]", "9999");
  }

  @Test
  void enumsGoByName() {
    assertEquals("['RED', 'DARK_GREEN']", show(List.of(Colour.RED, Colour.DARK_GREEN)));
    assertEquals(Colour.DARK_GREEN, evaluate("'dark_green'").as(Colour.class));
    assertEquals(Colour.RED, evaluate("Level.RED").as(Colour.class));
    assertEquals(7, evaluate("Level.RED").asLong());
    assertRefused(() -> evaluate("'blue'").as(Colour.class), "blue", "DARK_GREEN");
  }

  @Test
  void standardTypesRoundTrip() {
    Instant instant = Instant.parse("1969-12-31T23:59:59.123456Z");
    for (Object value :
        List.of(
            new BigDecimal("1.10"),
            new BigDecimal("-1E+400"),
            UUID.randomUUID(),
            Path.of("a/b c"),
            instant,
            instant.atOffset(ZoneOffset.UTC),
            instant.atOffset(ZoneOffset.ofHoursMinutes(5, 30)),
            ZonedDateTime.parse("2024-10-27T02:30+01:00[Europe/Paris]"),
            instant.atZone(ZoneId.of("UTC")),
            LocalDate.of(1, 1, 1),
            LocalTime.of(23, 59, 59, 999_999_000),
            LocalDateTime.of(9999, 12, 31, 0, 0),
            OffsetTime.parse("10:00-03:00"),
            Duration.ofNanos(-1000),
            Duration.ofDays(400),
            Device.cuda(1))) {
      assertEquals(value, echo(value));
    }
    assertEquals("Decimal('1.10')", show(new BigDecimal("1.10")));
    assertEquals("datetime.timedelta(days=-1, seconds=86399)", show(Duration.ofSeconds(-1)));
    assertEquals(instant, echo(instant.plusNanos(999)));
    ZonedDateTime fixed = instant.atZone(ZoneId.of("GMT+2"));
    assertEquals(
        fixed.toOffsetDateTime(), call("echo", fixed).as(ZonedDateTime.class).toOffsetDateTime());
    assertRefused(() -> evaluate("dt.datetime(2020, 1, 1)").as(Instant.class), "time zone");
  }

  @Test
  void usersAddConverters() {
    Converters.register(
        Currency.class, Currency::getCurrencyCode, code -> Currency.getInstance(code.asString()));
    Currency euro = Currency.getInstance("EUR");
    assertEquals("Money EUR", call("code_of", euro).asString());
    assertEquals(List.of(euro), echo(List.of(euro)));
    assertRefused(() -> evaluate("[Money('nonsense')]"), "result, [0]", "java.util.Currency");
    assertRefused(
        () -> Converters.register(String.class, text -> text, TVMValue::asString), "fixed");
  }

  @Test
  void cyclesAndDeepNestingAreRefused() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(Map.of("self", cycle));
    assertRefused(() -> echo(cycle), "contains itself");
    assertRefused(RuntimeException.class, () -> module.getFunction("cycle").call(), "itself");
    Object deep = call("nested", 200).asList();
    assertEquals(deep, echo(deep));
    assertRefused(() -> echo(List.of(deep)), "200");
    assertRefused(RuntimeException.class, () -> call("nested", 100_000), "200");
  }

  @Test
  void randomValuesRoundTrip() {
    for (int seed = 0; seed < 1500; seed++) {
      Object value = randomValue(new Random(seed), 4);
      assertEquals(value, echo(value), "seed " + seed);
    }
  }

  private static Object randomValue(Random random, int depth) {
    int size = random.nextInt(6);
    return switch (random.nextInt(depth == 0 ? 11 : 16)) {
      case 0 -> null;
      case 1 -> random.nextBoolean();
      case 2 -> random.nextLong() >> random.nextInt(64);
      case 3 -> Double.longBitsToDouble(random.nextLong());
      case 4 ->
          new BigInteger(200, random)
              .setBit(64 + size)
              .multiply(BigInteger.valueOf(size % 2 * 2 - 1));
      case 5 -> randomText(random);
      case 6 -> BigDecimal.valueOf(random.nextLong(), random.nextInt(-50, 50));
      case 7 ->
          Instant.ofEpochSecond(random.nextLong(-62_135_596_800L, 253_402_300_799L), size * 1000);
      case 8 -> Duration.ofSeconds(random.nextInt(), random.nextInt(1_000_000) * 1000);
      case 9 -> new UUID(random.nextLong(), random.nextLong());
      case 10 -> LocalDate.ofEpochDay(random.nextInt(-700_000, 2_900_000));
      case 11 -> new HashSet<>(Stream.generate(() -> randomText(random)).limit(size).toList());
      case 12, 13 -> Stream.generate(() -> randomValue(random, depth - 1)).limit(size).toList();
      default -> {
        Map<Object, Object> map = new HashMap<>();
        for (long i = 0; i < size; i++) {
          map.put(
              random.nextBoolean() ? randomText(random) : List.of(i),
              randomValue(random, depth - 1));
        }
        yield map;
      }
    };
  }

  private static String randomText(Random random) {
    int[][] ranges = {{0, 0x80}, {0, 0x100}, {0, 0x10000}, {0xd7f0, 0xe010}};
    int[] range = ranges[random.nextInt(ranges.length)];
    StringBuilder text = new StringBuilder();
    random.ints(random.nextInt(40), range[0], range[1]).forEach(unit -> text.append((char) unit));
    return text.toString();
  }
}
