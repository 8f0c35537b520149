package org.packcall.internal.core;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PressureTest {
  private static final long MB = 1 << 20;

  /** The policy, over a process that is only numbers. */
  private static class Ledger extends Pressure {
    final List<long[]> dropped = new ArrayList<>();
    long resident = 100 * MB;
    long peak;
    int collections;
    int fullCollections;

    /** A handle holds {@code real} bytes, of which {@code known} are told. */
    long[] hold(long known, long real) {
      resident += real;
      peak = Math.max(peak, resident);
      add(known);
      return new long[] {known, real};
    }

    void release(long[] handle) {
      resident -= handle[1];
      subtract(handle[0]);
    }

    @Override
    public long residentBytes() {
      return resident;
    }

    @Override
    boolean isNearlyFull(long bytes) {
      return bytes > 32_000 * MB;
    }

    @Override
    long collectOnce(boolean full) {
      collections++;
      fullCollections += full ? 1 : 0;
      dropped.forEach(this::release);
      dropped.clear();
      return 0;
    }
  }

  private final Ledger ledger = new Ledger();

  @Test
  void handlesThatAreReleasedCauseNoCollection() {
    for (int i = 0; i < 10_000; i++) {
      ledger.release(ledger.hold(16 * MB, 16 * MB));
    }
    assertEquals(0, ledger.collections);
  }

  @Test
  void droppedHandlesThatHoldLittleCauseNoCollection() {
    for (int i = 0; i < 100_000; i++) {
      ledger.dropped.add(ledger.hold(0, 100));
    }
    assertEquals(0, ledger.collections);
  }

  @Test
  void droppedTensorsAreCollected() {
    for (int i = 0; i < 1000; i++) {
      ledger.dropped.add(ledger.hold(4 * MB, 4 * MB));
    }
    assertTrue(ledger.peak < 500 * MB, ledger.peak / MB + " MB");
  }

  @Test
  void droppedObjectsOfUnknownSizeAreCollected() {
    for (int i = 0; i < 10_000; i++) {
      ledger.dropped.add(ledger.hold(0, MB));
    }
    assertTrue(ledger.peak < 800 * MB, ledger.peak / MB + " MB");
    assertEquals(ledger.collections - 1, ledger.fullCollections);
  }

  @Test
  void memoryThatIsInUseCostsFewCollections() {
    for (int i = 0; i < 4096; i++) {
      ledger.hold(4 * MB, 4 * MB);
    }
    assertTrue(ledger.collections > 0 && ledger.collections < 30, ledger.collections + " times");
    assertEquals(0, ledger.fullCollections);
    ledger.hold(20_000 * MB, 20_000 * MB);
    ledger.hold(64 * MB, 64 * MB);
    ledger.hold(40_000 * MB, 40_000 * MB);
    ledger.hold(64 * MB, 64 * MB);
    ledger.hold(64 * MB, 64 * MB);
    assertTrue(ledger.fullCollections > 0);
  }

  @Test
  void tensorsAreCollectedWhereMemoryCannotBeMeasured() {
    Ledger blind =
        new Ledger() {
          @Override
          public long residentBytes() {
            throw new UnsupportedOperationException("not told");
          }
        };
    for (int i = 0; i < 1000; i++) {
      blind.dropped.add(blind.hold(4 * MB, 4 * MB));
    }
    assertTrue(blind.peak < 500 * MB, blind.peak / MB + " MB");
  }
}
