package org.packcall.arrow;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.LargeVarCharVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.packcall.Python;
import org.packcall.TVMValue;
import org.packcall.Table;

/** Closing an allocator throws if any of its memory is still held. */
class ArrowTablesTest {
  enum Tier {
    FREE,
    PAID
  }

  record Place(String city) {}

  record Row(
      boolean flag,
      Integer count,
      double price,
      String name,
      BigDecimal amount,
      LocalDate day,
      Instant at,
      Duration took,
      Tier tier,
      List<Long> ids,
      Place place,
      Map<String, Long> counts) {}

  private static Python start(boolean onAWorker) {
    return (onAWorker ? Python.builder().workers(1) : Python.builder()).start();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void vectorsGoThereAndBack(boolean onAWorker) {
    try (Python py = start(onAWorker);
        RootAllocator allocator = new RootAllocator();
        BigIntVector ids = new BigIntVector("id", allocator);
        VarCharVector names = new VarCharVector("name", allocator)) {
      py.exec("def same(table):\n  table.validate(full=True)\n  return table");
      for (int rows : List.of(0, 3)) {
        for (int row = 1; row < rows; row++) {
          ids.setSafe(row, Long.MAX_VALUE - row);
          names.setSafe(row, ("n" + row).getBytes(StandardCharsets.UTF_8));
        }
        VectorSchemaRoot root = VectorSchemaRoot.of(ids, names);
        root.setRowCount(rows);
        try (Table table = ArrowTables.toTable(root);
            TVMValue result = py.function("__main__", "same").call(table);
            Table returned = result.as(Table.class);
            VectorSchemaRoot back = ArrowTables.toRoot(returned, allocator)) {
          assertEquals(root.contentToTSVString(), back.contentToTSVString());
          assertEquals(
              rows > 0 && !onAWorker,
              rows > 0
                  && ids.getDataBufferAddress() == back.getVector("id").getDataBufferAddress());
        }
      }
    }
  }

  @Test
  void everyKindOfColumnBecomesVectorsAndATableAgain() {
    List<Row> rows =
        List.of(
            new Row(
                true,
                1,
                2.5,
                "a",
                new BigDecimal("-1.50"),
                LocalDate.EPOCH,
                Instant.EPOCH,
                Duration.ofDays(1),
                Tier.PAID,
                Arrays.asList(1L, null),
                new Place("Oslo"),
                Map.of("a", 1L)),
            new Row(false, null, 0, null, null, null, null, null, null, null, null, null));
    try (RootAllocator allocator = new RootAllocator();
        MapDictionaryProvider dictionaries = new MapDictionaryProvider()) {
      VectorSchemaRoot root;
      try (Table table = Table.of(rows, Row.class)) {
        assertThrows(IllegalArgumentException.class, () -> ArrowTables.toRoot(table, allocator));
        root = ArrowTables.toRoot(table, allocator, dictionaries);
      }
      assertEquals(new BigDecimal("-1.50"), root.getVector("amount").getObject(0));
      assertThrows(IllegalArgumentException.class, () -> ArrowTables.toTable(root));
      try (Table again = ArrowTables.toTable(root, dictionaries)) {
        root.close();
        assertEquals(rows, again.toList(Row.class));
      }
    }
  }

  @Test
  void aTypeThatATableLacksIsNamed() {
    try (RootAllocator allocator = new RootAllocator();
        VectorSchemaRoot root = VectorSchemaRoot.of(new LargeVarCharVector("text", allocator))) {
      String refusal =
          assertThrows(IllegalArgumentException.class, () -> ArrowTables.toTable(root))
              .getMessage();
      assertTrue(refusal.contains("'text' is of LargeUtf8"), refusal);
    }
  }
}
