package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The values of numpy, pandas and the JDK that convert only when a type or a hint asks. */
class EverydayConformance {
  record Link(URI target, int clicks) {}

  @BeforeAll
  static void define() {
    Hosts.python()
        .exec(
            """
            import dataclasses, datetime as dt, io, typing
            import numpy as np, pandas as pd
            @dataclasses.dataclass
            class Link: target: str; clicks: int
            def everyday(u: str, day: dt.date, clock: dt.time, seen: dt.datetime | None, at: dt.datetime,
                         data: bytes, items: list[str], link: Link, keyed: dict[str, set[str]]):
                return [u, day, clock, seen, at, data, items, link.target, keyed]
            def unhinted(u, anything: typing.Any, either: str | object): return [x.getHost() for x in (u, anything, either)]
            class Shouter:
                def shout(self, u: str): return u.upper()
            def upper(source: typing.BinaryIO, target: typing.IO[bytes]):
                with source, target:
                    for line in source: target.write(line.upper())
            def lines(source: typing.TextIO, target: io.TextIOBase):
                print(*(line.strip() for line in source), sep="+", end="", file=target)
            """);
  }

  private static TVMValue eval(String code) {
    return Hosts.python().eval(code);
  }

  @Test
  void missingValuesAreNull() {
    record Visit(
        LocalDateTime seen,
        Long count,
        String name,
        Optional<Integer> rank,
        Double share,
        Link link) {}
    assertEquals(Arrays.asList(null, null), eval("[pd.NaT, pd.NA]").asList());
    assertEquals(
        new Visit(null, null, null, Optional.empty(), Double.NaN, null),
        eval("dict.fromkeys(['seen', 'count', 'name', 'rank', 'share', 'link'], np.nan)")
            .as(Visit.class));
    assertNull(eval("np.datetime64('NaT', 's')").as(LocalDateTime.class));
    fails(IllegalArgumentException.class, () -> eval("np.nan").as(long.class), "float");
  }

  @Test
  void numpysOtherKindsConvert() {
    assertArrayEquals(
        new String[][] {{"a", "b"}}, eval("np.array([['a', 'b']])").as(String[][].class));
    assertEquals(
        Arrays.asList("a", 1L, null), eval("np.array(['a', 1, None], object)").as(List.class));
    assertEquals(
        Arrays.asList(LocalDate.of(2024, 1, 2), null),
        eval("np.array(['2024-01-02', 'NaT'], 'M8[D]')").asList(LocalDate.class));
    assertEquals(
        LocalDateTime.of(2024, 1, 2, 3, 4),
        eval("np.datetime64('2024-01-02T03:04', 'ns')").as(LocalDateTime.class));
    assertEquals(
        List.of(Duration.ofSeconds(5)), eval("[np.timedelta64(5, 's')]").asList(Duration.class));
    assertEquals(Arrays.asList("a", null), eval("pd.Series(['a', None])").asList(String.class));
    assertEquals(
        List.of("a"),
        lambda("lambda: pd.DataFrame({'name': ['a']})").stream()
            .map(row -> row.asMap().get("name"))
            .toList());
    assertEquals(0, eval("np.array([])").as(int[][].class).length);
    fails(PythonException.class, () -> eval("np.timedelta64(1, 'M')").as(Duration.class), "months");
    fails(
        PythonException.class,
        () -> eval("np.datetime64('20000-01-01')").as(LocalDate.class),
        "years");
  }

  @Test
  void aTypeRefGivesGenericResults() {
    assertEquals(
        Map.of("a", List.of(new Link(URI.create("s3://b"), 1))),
        eval("{'a': [Link('s3://b', 1)]}").as(new TypeRef<Map<String, List<Link>>>() {}));
    assertEquals(1, eval("[2, 1]").as(new TypeRef<PriorityQueue<Integer>>() {}).peek());
    fails(IllegalArgumentException.class, EverydayConformance::erased, "type variable");
  }

  private static <T> TypeRef<List<T>> erased() {
    return new TypeRef<>() {};
  }

  @Test
  void theJdksObjectsBecomeWhatTheHintNames() {
    URI place = URI.create("s3://b/k");
    LocalDateTime seen = LocalDateTime.of(2024, 1, 2, 3, 4, 5, 6000);
    ByteBuffer buffer = ByteBuffer.wrap(new byte[] {1, 2}).position(1);
    List<Object> got =
        lambda("everyday")
            .call(
                place,
                java.sql.Date.valueOf(seen.toLocalDate()),
                java.sql.Time.valueOf("03:04:05"),
                java.sql.Timestamp.valueOf(seen),
                new java.util.Date(1),
                buffer,
                new ArrayDeque<>(List.of(place)),
                new Link(place, 1),
                Map.of(place, Set.of(place)))
            .asList();
    assertArrayEquals(new byte[] {2}, (byte[]) got.remove(5));
    String text = place.toString();
    assertEquals(
        List.of(
            text,
            seen.toLocalDate(),
            LocalTime.of(3, 4, 5),
            seen,
            Instant.ofEpochMilli(1),
            List.of(text),
            text,
            Map.of(text, Set.of(text))),
        got);
    assertEquals(1, buffer.position());
    assertEquals(List.of("b", "b", "b"), lambda("unhinted").call(place, place, place).asList());
    try (TVMValue shouter = eval("Shouter()")) {
      assertEquals("S3://B/K", shouter.asObjectRef().call("shout", place).asString());
    }
  }

  @Test
  void andComeBackWhenAskedFor() {
    assertEquals(
        java.sql.Date.valueOf("2024-01-02"), eval("dt.date(2024, 1, 2)").as(java.sql.Date.class));
    assertEquals(
        java.sql.Time.valueOf("03:04:05"), eval("dt.time(3, 4, 5)").as(java.sql.Time.class));
    assertEquals(
        java.sql.Timestamp.valueOf("2024-01-02 00:00:00"),
        eval("dt.datetime(2024, 1, 2)").as(java.sql.Timestamp.class));
    assertEquals(
        1000,
        eval("dt.datetime.fromtimestamp(1, dt.timezone.utc)")
            .as(java.sql.Timestamp.class)
            .getTime());
    assertEquals(ByteBuffer.wrap(new byte[] {'a'}), eval("b'a'").as(ByteBuffer.class));
    fails(IllegalArgumentException.class, () -> eval("'a b'").as(URI.class), "no URI");
  }

  @Test
  void javasStreamsAreFiles() {
    byte[] text = "t\u00e9a\njam\n".repeat(20_000).getBytes(StandardCharsets.UTF_8);
    ByteArrayOutputStream target = new ByteArrayOutputStream();
    lambda("upper").call(new ByteArrayInputStream(text, 0, 9), target);
    assertEquals("T\u00e9A\nJAM\n", target.toString(StandardCharsets.UTF_8));
    target.reset();
    lambda("lines").call(new ByteArrayInputStream(text, text.length - 9, 9), target);
    assertEquals("t\u00e9a+jam", target.toString(StandardCharsets.UTF_8));
  }

  @Test
  void pythonsFilesAreStreams() throws IOException {
    Hosts.python().exec("source, target = io.BytesIO(bytes(range(256)) * 9000), io.BytesIO()");
    try (InputStream source = eval("source").as(InputStream.class);
        OutputStream target = eval("target").as(OutputStream.class)) {
      assertEquals(256 * 9000, source.transferTo(target));
      assertTrue(eval("source.getvalue() == target.getvalue()").asBoolean());
    }
    assertTrue(eval("source.closed and target.closed").asBoolean());
    try (TVMValue text = eval("io.StringIO()")) {
      fails(IllegalArgumentException.class, () -> text.as(InputStream.class), "'rb'");
    }
  }
}
