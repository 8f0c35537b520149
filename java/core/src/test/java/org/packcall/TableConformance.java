package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Rows cross as columns, to and from each kind of frame. */
class TableConformance {
  enum Tier {
    FREE,
    PAID
  }

  record Place(String city, Long zipCode) {}

  record Everything(
      boolean flag,
      Boolean maybe,
      byte tiny,
      short small,
      int count,
      Long orderId,
      float ratio,
      Double price,
      String name,
      BigDecimal amount,
      LocalDate day,
      LocalTime clock,
      LocalDateTime seen,
      Instant at,
      ZonedDateTime zoned,
      OffsetDateTime offset,
      Duration took,
      Tier tier,
      List<Long> ids,
      List<String> tags,
      Place place,
      List<Place> stops,
      Optional<Integer> rank,
      UUID key,
      Map<String, Long> counts) {}

  record Order(long orderId, int quantity, double unitPrice) {}

  record Score(long orderId, double total) {}

  record Blob(byte[] data, float[] vector) {}

  record Node(String name, List<Node> children) {}

  interface Scorer {
    List<Score> score(List<Order> orders);

    @PythonName("score")
    Stream<Score> streamed(Order[] orders);

    @PythonName("score")
    CompletableFuture<Table> later(@Keyword("df") Collection<Order> orders);

    @PythonName("score")
    Stream<String> texts(List<Order> orders);

    double[] totals(List<Order> orders);

    List<String> dtypes(List<Order> orders);
  }

  private static final Instant NOON = Instant.parse("2024-03-31T12:00:00.000001Z");
  private static final List<Everything> ROWS =
      List.of(
          new Everything(
              true,
              false,
              (byte) -1,
              (short) 2,
              3,
              (1L << 53) + 1,
              0.1f,
              -0.0,
              "t\u00e9a \0 \ud83c\udf75",
              new BigDecimal("-12345678901234567890.25"),
              LocalDate.of(1, 1, 1),
              LocalTime.of(23, 59, 59, 999_999_000),
              LocalDateTime.of(1969, 12, 31, 23, 59, 59, 1000),
              NOON,
              NOON.atZone(ZoneId.of("Asia/Tokyo")),
              NOON.atOffset(ZoneOffset.ofHours(-3)),
              Duration.ofNanos(-1000),
              Tier.PAID,
              Arrays.asList(Long.MAX_VALUE, null),
              List.of("a", ""),
              new Place("Oslo", Long.MAX_VALUE),
              List.of(new Place(null, null), new Place("Rome", 1L)),
              Optional.of(7),
              new UUID(1, 2),
              Map.of("a", 1L)),
          new Everything(
              false,
              null,
              (byte) 0,
              (short) 0,
              0,
              null,
              Float.NaN,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              null,
              Optional.empty(),
              null,
              null));
  private static final List<Order> ORDERS = List.of(new Order(1, 2, 1.5), new Order(2, 1, 4));
  private static final List<Score> SCORES = List.of(new Score(1, 3), new Score(2, 4));

  private static boolean hasPolars() {
    return !Hosts.python().eval("lacks_polars").asBoolean();
  }

  @BeforeAll
  static void define() {
    Hosts.python()
        .exec(
            """
            import dataclasses, datetime as dt, decimal
            import numpy as np, pandas as pd, pyarrow as pa
            def via_arrow(t):
                t.validate(full=True)
                return t
            def via_pandas(df: pd.DataFrame): return df
            import sysconfig
            lacks_polars = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))  # it has no such build
            if not lacks_polars:
                import polars as pl
                def via_polars(df: pl.DataFrame): return df
                def via_lazy(df: pl.LazyFrame | None): return df
            def via_batch(batch: pa.RecordBatch): return batch
            def via_reader(t): return t.to_reader(max_chunksize=1)
            def via_slices(t): return pa.concat_tables([t, t]).combine_chunks().slice(len(t))
            def score(df: pd.DataFrame) -> pd.DataFrame:
                df.loc[:, "unit_price"] *= df.quantity
                return df.rename(columns={"unit_price": "total"})
            def totals(df: pd.DataFrame): return df.unit_price * df.quantity
            def dtypes(df: pd.DataFrame): return [f"{name} {kind}" for name, kind in df.dtypes.items()]
            def doubled(values: pd.Series): return values * 2
            @dataclasses.dataclass
            class Scored: order_id: int; total: float
            def as_objects(rows: list[Scored]): return repr(rows)
            """);
  }

  private static <T> List<T> rowsOf(String frame, Class<T> type) {
    try (TVMValue value = Hosts.python().eval(frame)) {
      return value.asList(type);
    }
  }

  private static void refused(String frame, Class<?> type, String... mentions) {
    fails(RuntimeException.class, () -> rowsOf(frame, type), mentions);
  }

  @Test
  void everyKindOfColumnComesBack() {
    for (String way : List.of("arrow", "pandas", "batch", "reader", "slices")) {
      for (List<Everything> rows :
          List.of(ROWS, ROWS.subList(0, 1), ROWS.subList(1, 2), List.<Everything>of())) {
        try (Table table = Table.of(rows, Everything.class);
            TVMValue result = lambda("via_" + way).call(table);
            Table back = result.as(Table.class)) {
          assertEquals(rows, table.toList(Everything.class));
          assertEquals(table.columnNames(), back.columnNames(), way);
          assertEquals(rows, back.toList(Everything.class), way);
        }
      }
    }
  }

  @Test
  void andFromPolars() {
    record Most(
        Long orderId,
        Double price,
        String name,
        BigDecimal amount,
        LocalDate day,
        LocalTime clock,
        ZonedDateTime zoned,
        Duration took,
        Tier tier,
        List<Long> ids,
        Place place,
        List<Place> stops) {}
    assumeTrue(hasPolars());
    try (Table all = Table.of(ROWS, Everything.class);
        Table table = Table.of(all.toList(Most.class), Most.class)) {
      for (String way : List.of("via_polars", "via_lazy")) {
        try (TVMValue result = lambda(way).call(table)) {
          assertEquals(table.toList(Most.class), result.asList(Most.class));
        }
      }
    }
  }

  @Test
  void bytesAndVectors() {
    float[][] vectors = {{1, 2}, null, {3, 4}};
    try (Table table =
        Table.builder()
            .column("data", new byte[][] {{1}, null, {}})
            .vectors("vector", vectors, 2)
            .build()) {
      assertEquals(
          "fixed_size_list<item: float not null>[2]",
          lambda("lambda t: str(t['vector'].type)").call(table).asString());
      for (String way : List.of("via_arrow", "via_pandas", "via_polars", "via_slices")) {
        if (way.equals("via_polars") && !hasPolars()) {
          continue;
        }
        try (TVMValue result = lambda(way).call(table);
            Table back = result.as(Table.class)) {
          assertArrayEquals(vectors, back.column("vector", float[][].class), way);
          assertArrayEquals(new byte[] {1}, back.toList(Blob.class).get(0).data());
        }
      }
    }
  }

  @Test
  void recordsBindToAFrame() throws Exception {
    Scorer scorer = Hosts.python().bind("__main__", Scorer.class);
    assertEquals(SCORES, scorer.score(ORDERS));
    assertEquals(List.of(), scorer.score(List.of()));
    assertEquals(SCORES, scorer.streamed(ORDERS.toArray(Order[]::new)).toList());
    assertArrayEquals(new double[] {3, 4}, scorer.totals(ORDERS));
    try (Table table = scorer.later(ORDERS).get()) {
      assertEquals(List.of(1L, 2L), table.column("orderId", new TypeRef<List<Long>>() {}));
    }
    fails(IllegalArgumentException.class, () -> scorer.texts(ORDERS), "one column", "order_id");

    List<String> dtypes = List.of("order_id int64", "quantity int32", "unit_price float64");
    assertEquals(dtypes, scorer.dtypes(List.of()));
    assertEquals(dtypes, lambda("dtypes").call(ORDERS).asList());
  }

  @Test
  void aHintTakesMapsAndColumnsToo() {
    List<Map<String, Object>> maps = List.of(Map.of("id", (1L << 53) + 1), Map.of());
    try (TVMValue result = lambda("via_pandas").call(maps)) {
      assertEquals(Arrays.asList((1L << 53) + 1, null), result.asList(Long.class));
    }
    assertEquals(
        List.of("x float32"), lambda("dtypes").call(Map.of("x", new float[] {1})).asList());
    try (TVMValue result = lambda("doubled").call(List.of(1, 2));
        Table scores = Table.of(SCORES.subList(0, 1), Score.class)) {
      assertEquals(List.of(2, 4), result.asList(Integer.class));
      assertEquals("[Scored(order_id=1, total=3.0)]", lambda("as_objects").call(scores).asString());
    }
    fails(
        PythonException.class,
        () -> lambda("via_pandas").call(List.of(ORDERS.get(0), SCORES.get(0))),
        "one class");
    fails(PythonException.class, () -> lambda("via_pandas").call(List.of(1)), "rows");
  }

  @Test
  void aCallbackTakesAndGivesTables() {
    interface Step {
      Table apply(List<Order> orders);
    }
    Step step = orders -> Table.of(orders.subList(1, 2), Order.class);
    String code =
        "lambda f: f(pd.DataFrame({'order_id': [1, 2], 'quantity': [2, 1], 'unit_price': [1.5,"
            + " 4]})).to_pylist()";
    assertEquals(ORDERS.subList(1, 2), lambda(code).call(step).asList(Order.class));
  }

  @Test
  void anUntypedFrameStaysAnObject() {
    try (TVMValue frame = Hosts.python().eval("pd.DataFrame({'a': [1], 'b': ['x']})")) {
      assertEquals(List.of(1L, 2L), frame.asObjectRef().get("shape").asList());
      assertEquals(List.of(Map.of("a", 1L, "b", "x")), frame.asList(Object.class));
    }
  }

  @Test
  void onlyANamedIndexIsAColumn() {
    String frame = "pd.DataFrame({'order_id': [1, 2, 2], 'total': [3., 1., 3.]})";
    assertEquals(SCORES, rowsOf(frame + ".groupby('order_id').sum()", Score.class));
    assertEquals(SCORES, rowsOf(frame + ".groupby('order_id').total.sum()", Score.class));
    assertEquals(
        List.of(3.0, 4.0), rowsOf(frame + ".groupby('order_id').total.sum()", Double.class));
    assertEquals(
        List.of(Map.of("order_id", 2L, "total", 3.0)), rowsOf(frame + ".iloc[2:]", Map.class));
    assertEquals(2, rowsOf(frame + ".set_index('order_id', drop=False)", Map.class).get(0).size());
  }

  @Test
  void whatPandasHasWidenedNarrowsAgain() {
    assertEquals(Arrays.asList(1, null), rowsOf("pd.DataFrame({'n': [1, None]})", Integer.class));
    assertEquals(Arrays.asList(1, null), rowsOf("pd.Series([1, None])", Integer.class));
    assertEquals(Arrays.asList(1.0, Double.NaN), rowsOf("pd.Series([1, None])", Double.class));
    assertEquals(
        Arrays.asList("a", null),
        rowsOf("pd.DataFrame({'s': pd.Series(['a', np.nan], dtype=object)})", String.class));
    assertEquals(
        List.of(Map.of("m", Map.of("a", 1L)), Map.of("m", Map.of("b", 2L))),
        rowsOf("pd.DataFrame({'m': [{'a': 1}, {'b': 2}]})", Map.class));
    assertEquals(
        List.of(Tier.FREE), rowsOf("pd.DataFrame({'t': pd.Categorical(['free'])})", Tier.class));
    assertEquals(
        List.of(BigInteger.TWO.pow(63)),
        rowsOf("pa.table({'n': pa.array([2**63], 'uint64')})", BigInteger.class));
    assertArrayEquals(
        new double[] {1, 2}, rowsOf("pd.DataFrame({'x': [1], 'y': [2.]})", double[].class).get(0));
  }

  @Test
  void aBadResultNamesTheColumnTheRowAndTheRemedy() {
    refused("pd.DataFrame({'order_id': [1]})", Score.class, "'total'", "[order_id]", "Optional");
    refused("pd.DataFrame([[1, 2]], columns=['a', 'a'])", Map.class, "two columns called 'a'");
    refused(
        "pd.DataFrame({'order_id': [1, None], 'total': [1., 2.]})",
        Score.class,
        "'order_id', row 1",
        "null",
        "Long");
    refused(
        "pa.table({'order_id': [1, 2], 'total': [1., None]})",
        Score.class,
        "'total', row 1",
        "Double");
    refused(
        "pd.DataFrame({'order_id': [1, 1.5], 'total': [1., 2.]})",
        Score.class,
        "'order_id', row 1",
        "1.5");
    refused("pd.DataFrame({'n': [2**53 + 1, None]})", Long.class, "'n', row 0", "Int64");
    refused("pd.DataFrame({'n': [1, 2**40]})", Integer.class, "'n', row 1", "wider");
    refused("pd.DataFrame({'x': ['a', 'b', 3]})", String.class, "'x', row 2", "one type");
    refused("pd.DataFrame({'x': ['a', b'b']})", String.class, "'x', row 1");
    refused(
        "pd.DataFrame({'x': [dt.date.min, dt.datetime.max]}, dtype=object)",
        LocalDate.class,
        "'x', row 1");
    refused("pd.DataFrame({'x': [[1], [2], ['a']]})", Map.class, "'x', row 2");
    if (hasPolars()) {
      refused("pl.DataFrame({'x': [object()]})", Map.class, "'x'", "Object");
    }
    refused("pd.DataFrame({'x': [dt.time(1, tzinfo=dt.timezone.utc)]})", Map.class, "'x'", "zone");
    refused("pd.DataFrame({'x': [1, 2**70]})", Map.class, "'x', row 1");
    refused(
        "pd.DataFrame({'x': pd.to_datetime(['2024-01-01 10:00'])})",
        LocalDate.class,
        "'x', row 0",
        "LocalDateTime");
    refused("pd.DataFrame({'x': pd.period_range('2024', periods=1)})", Long.class, "'x'", "astype");
  }

  @Test
  void soDoesABadRow() {
    record Text(String text) {}
    record Loose(Object value) {}
    Class<IllegalArgumentException> refusal = IllegalArgumentException.class;
    fails(refusal, () -> Table.of(List.of(), Node.class), "children", "refers to itself");
    fails(refusal, () -> Table.of(List.of(), Loose.class), "value", "Object");
    fails(
        refusal, () -> Table.of(Arrays.asList(ORDERS.get(0), null), Order.class), "row 1 is null");
    fails(
        refusal,
        () -> Table.of(List.of(new Text("\ud83c")), Text.class),
        "'text', row 0",
        "surrogate");
    fails(
        refusal,
        Table.builder().column("a", new int[1]).column("a", new int[1])::build,
        "two columns");
    fails(
        refusal,
        Table.builder().column("a", new int[1]).column("b", new int[2])::build,
        "'b' has 2 rows");
    fails(
        refusal,
        Table.builder().column("a", Arrays.asList(1, null), int.class)::build,
        "'a', row 1",
        "boxed");
    fails(
        refusal,
        Table.builder().vectors("v", new float[][] {{1}, {1, 2}}, 1)::build,
        "'v', row 1",
        "2 items");
    fails(
        refusal,
        Table.builder().column("t", new Instant[] {Instant.MAX})::build,
        "'t', row 0",
        "range");
    fails(
        refusal,
        Table.builder().column("d", new BigDecimal[] {new BigDecimal("1E+100")})::build,
        "'d', row 0",
        "digits");
  }

  @Test
  void aTableOwesNothingToTheFrameThatItCameFrom() {
    Hosts.python().exec("kept_frame = pd.DataFrame({'v': [1]})");
    try (TVMValue frame = Hosts.python().eval("kept_frame");
        Table table = frame.as(Table.class)) {
      Hosts.python().exec("kept_frame.loc[0, 'v'] = 7");
      assertEquals(List.of(1L), table.toList(Long.class));
    }
  }

  @Test
  void aNullAmongFloatsIsNoNaN() {
    record Readings(List<Double> values) {}
    List<Readings> rows = List.of(new Readings(Arrays.asList(Double.NaN, null)));
    try (TVMValue back = lambda("via_pandas").call(rows)) {
      assertEquals(rows, back.asList(Readings.class));
    }
  }

  @Test
  void aCallsDeadlineHoldsForReadingItsResult() {
    Function endless =
        lambda(
            "lambda: pa.RecordBatchReader.from_batches(pa.schema([]), (b for b in iter(int, 1) if"
                + " b))");
    try (TVMValue reader = endless.withTimeout(Duration.ofSeconds(2)).call()) {
      fails(CallTimeoutException.class, () -> reader.as(Table.class), "2000 ms");
    }
  }

  @Test
  void pythonKeepsATableThatJavaHasClosed() {
    Table table = Table.of(ORDERS, Order.class);
    try (TVMValue kept = lambda("via_arrow").call(table)) {
      table.close();
      Table.of(Collections.nCopies(2, new Order(9, 9, 9)), Order.class).close();
      assertEquals(ORDERS, kept.asList(Order.class));
    }
    fails(IllegalStateException.class, () -> table.toList(Order.class), "released");
    fails(IllegalStateException.class, () -> lambda("via_arrow").call(table), "released");
  }

  @Test
  void aQuerysResultIsReadWholeOrInBatches() throws SQLException {
    record Sale(
        long saleId,
        Boolean paid,
        BigDecimal amount,
        String note,
        LocalDate day,
        Instant at,
        UUID token,
        Double weight) {}
    try (Connection database = DriverManager.getConnection("jdbc:h2:mem:");
        Statement sql = database.createStatement()) {
      sql.execute(
          """
          create table sales as select x sale_id, nullif(x = 1, false) paid, cast(x as decimal(9, 2)) amount,
            cast(nullif(x, 2) as varchar) note, date '2024-02-29' "day", timestamp with time zone '1970-01-01 01:00:00+01' at,
            uuid '00000000-0000-0001-0000-000000000002' token, cast(nullif(x, 2) as real) weight from system_range(1, 5)
          """);
      List<Sale> all;
      try (Table table = Table.of(sql.executeQuery("select * from sales"));
          TVMValue back = lambda("via_pandas").call(table)) {
        all = back.asList(Sale.class);
      }
      assertEquals(
          new Sale(
              2,
              null,
              new BigDecimal("2.00"),
              null,
              LocalDate.of(2024, 2, 29),
              Instant.EPOCH,
              new UUID(1, 2),
              null),
          all.get(1));
      List<List<Sale>> parts = new ArrayList<>();
      Table.batches(sql.executeQuery("select * from sales"), 2)
          .forEach(part -> parts.add(part.toList(Sale.class)));
      assertEquals(List.of(all.subList(0, 2), all.subList(2, 4), all.subList(4, 5)), parts);
      assertEquals(
          List.of("sale_id"),
          Table.of(sql.executeQuery("select sale_id from sales where false")).columnNames());
      fails(
          IllegalArgumentException.class,
          () -> Table.of(sql.executeQuery("select sale_id, sale_id from sales")),
          "two columns");
      fails(
          IllegalArgumentException.class,
          () -> Table.of(sql.executeQuery("select array[1] a")),
          "'A'",
          "unnest");
    }
  }
}
