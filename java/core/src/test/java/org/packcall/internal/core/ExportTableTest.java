package org.packcall.internal.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.packcall.PackedException;

class ExportTableTest {
  private final ExportTable table = new ExportTable();
  private final Object object = new Object();

  @Test
  void anObjectHasOneIdUntilItsLastHolderLetsGo() {
    long id = table.add(object);
    assertEquals(id, table.add(object));
    table.release(id, 0);
    assertSame(object, table.find(id).object);
    table.release(id, 0);
    assertNull(table.find(id));
  }

  @Test
  void equalObjectsKeepTheirOwnIds() {
    assertNotEquals(table.add(new ArrayList<>()), table.add(new ArrayList<>()));
  }

  @Test
  void aStaleIdNeverFindsTheSlotsNextObject() {
    long stale = table.add(new Object());
    table.release(stale, 0);
    long id = table.add(object);
    assertEquals((int) stale, (int) id);
    assertNull(table.comeHome(stale));
    table.release(stale, 0);
    assertSame(object, table.find(id).object);
  }

  @Test
  void idsThatWereNeverGivenFindNothing() {
    table.add(object);
    for (long id : new long[] {0, -1, 1L << 32 | 1, 1L << 32 | 1_000_000, Long.MIN_VALUE}) {
      assertNull(table.find(id));
    }
  }

  @Test
  void aReleaseWaitsForTheMessagesThatItOvertook() {
    long id = table.add(object);
    table.release(id, 2);
    assertSame(object, table.comeHome(id));
    assertSame(object, table.comeHome(id));
    assertNull(table.find(id));
  }

  @Test
  void oneReleaseTooManyThrows() {
    long id = table.add(object);
    table.release(id, 1);
    assertThrows(PackedException.class, () -> table.release(id, 0));
    assertSame(object, table.comeHome(id));
  }

  @Test
  void memoryIsFreedByItsReleaseOrByThePeersEnd() {
    Resource released = new Resource();
    Resource abandoned = new Resource();
    table.release(table.add(released), 0);
    long id = table.add(abandoned);
    assertEquals(List.of(1, 0), List.of(released.freed, abandoned.freed));
    table.clear();
    table.release(id, 0);
    assertEquals(List.of(1, 1), List.of(released.freed, abandoned.freed));
  }

  @Test
  void randomUseAgreesWithAListOfHolders() {
    Random random = new Random(1);
    Object[] objects = Stream.generate(Object::new).limit(300).toArray();
    List<Long> held = new ArrayList<>();
    Map<Long, Object> given = new HashMap<>();
    for (int step = 0; step < 20_000; step++) {
      if (held.isEmpty() || random.nextInt(400) >= held.size()) {
        Object added = objects[random.nextInt(objects.length)];
        long id = table.add(added);
        assertSame(added, given.computeIfAbsent(id, unused -> added));
        held.add(id);
      } else {
        long id = held.remove(random.nextInt(held.size()));
        assertSame(given.get(id), table.find(id).object);
        table.release(id, 0);
        assertEquals(held.contains(id), table.find(id) != null);
      }
    }
  }
}
