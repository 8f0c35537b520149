package org.packcall.internal.pool;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.packcall.PackedException;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;
import org.packcall.internal.util.Waits;

@Timeout(60)
class RosterTest {
  private static final class Member implements Roster.Member {
    final Roster.Seat seat;
    boolean gone;
    boolean pinned;
    int streams;

    Member(int slots) {
      seat = new Roster.Seat(slots);
    }

    @Override
    public Roster.Seat seat() {
      return seat;
    }

    @Override
    public boolean isGone() {
      return gone;
    }

    @Override
    public boolean hasPinnedObjects() {
      return pinned;
    }

    @Override
    public int streams() {
      return streams;
    }

    @Override
    public RuntimeException gone() {
      return new NoSuchElementException();
    }
  }

  private Roster<Member> roster;
  private List<Member> members;

  private void start(int workers, int slots, int maxQueue) {
    roster =
        new Roster<>(
            new PoolOptions(
                Collections.nCopies(workers, Map.of()), 0, slots, maxQueue, 0, 0, 0, 0, 0));
    members = Stream.generate(() -> new Member(slots)).limit(workers).toList();
    roster.replaceAll(members, List.of());
  }

  /** Null if it would have to wait. */
  private Slot<Member> take(Member pinned) {
    return acquire(pinned, Deadline.after(1));
  }

  private Slot<Member> acquire(Member pinned, Deadline deadline) {
    Slot<Member> slot = new Slot<>(pinned);
    boolean got = false;
    try {
      got = roster.acquire(slot, false, deadline);
      return got ? slot : null;
    } finally {
      if (!got) {
        roster.release(slot);
      }
    }
  }

  private static List<Object> place(Slot<Member> slot) {
    return List.of(slot.worker, slot.number);
  }

  private Future<Slot<Member>> queue(Member pinned) {
    int before = roster.queued();
    Future<Slot<Member>> waiting =
        CompletableFuture.supplyAsync(() -> acquire(pinned, Deadline.NONE), Threads::background);
    while (roster.queued() == before && !waiting.isDone()) {
      Thread.yield();
    }
    return waiting;
  }

  @Test
  void callsGoToTheLeastBusyWorkerAndNoSlotIsGivenTwice() {
    start(2, 2, 9);
    List<Slot<Member>> slots = List.of(take(null), take(null), take(null), take(null));
    assertNotSame(slots.get(0).worker, slots.get(1).worker);
    assertEquals(4, slots.stream().map(RosterTest::place).distinct().count());
    assertNull(take(null));
    assertEquals(0, roster.queued());
  }

  @Test
  void aWorkerThatHasGoneIsPassedOver() {
    start(2, 1, 9);
    members.get(0).gone = true;
    assertSame(members.get(1), take(null).worker);
    assertNull(take(null));
  }

  @Test
  void waitersAreServedInOrder() {
    start(1, 1, 9);
    Slot<Member> slot = take(null);
    for (var waiting : List.of(queue(null), queue(members.get(0)), queue(null))) {
      assertFalse(waiting.isDone());
      roster.release(slot);
      assertNull(take(null));
      slot = Waits.get(waiting);
    }
  }

  @Test
  void aWaiterForOneWorkerDoesNotHoldUpAnother() {
    start(2, 1, 9);
    take(members.get(0));
    Slot<Member> other = take(members.get(1));
    var pinned = queue(members.get(0));
    var any = queue(null);
    roster.release(other);
    assertEquals(place(other), place(Waits.get(any)));
    roster.remove(members.get(0));
    assertThrows(NoSuchElementException.class, () -> Waits.get(pinned));
    assertThrows(NoSuchElementException.class, () -> take(members.get(0)));
  }

  @Test
  void aFullQueueRefusesAndClosingFailsTheRest() {
    start(1, 1, 1);
    take(null);
    var waiting = queue(null);
    assertThrows(RejectedExecutionException.class, () -> take(null));
    assertEquals(1, roster.rejected.sum());
    roster.close();
    assertThrows(IllegalStateException.class, () -> Waits.get(waiting));
    assertThrows(IllegalStateException.class, () -> take(null));
  }

  @Test
  void anInterruptEndsTheWaitAndLosesNoSlot() {
    start(1, 1, 9);
    Slot<Member> slot = take(null);
    Thread.currentThread().interrupt();
    assertThrows(PackedException.class, () -> acquire(null, Deadline.NONE));
    assertTrue(Thread.interrupted());
    roster.release(slot);
    assertEquals(place(slot), place(take(null)));
  }

  @Test
  void aSpareTakesNoCallUntilItRelievesAWorkerWhichLeavesAfterItsLast() {
    start(1, 1, 9);
    Member spare = new Member(1);
    roster.addSpare(spare);
    Slot<Member> last = take(null);
    var waiting = queue(null);
    roster.release(take(spare));
    assertFalse(waiting.isDone());
    roster.promote(spare, members.get(0));
    assertSame(spare, Waits.get(waiting).worker);
    assertEquals(List.of(), roster.finished());
    roster.release(last);
    assertEquals(members, roster.finished());
  }

  @Test
  void aStreamCountsAsLoadButTakesNoSlot() {
    start(2, 1, 9);
    members.get(0).streams = 2;
    assertSame(members.get(1), take(null).worker);
    assertSame(members.get(0), take(null).worker);
  }

  @Test
  void aSlotThatItsHolderLostIsFound() {
    start(1, 1, 9);
    Slot<Member> slot = take(null);
    assertEquals(List.of(), roster.repair());
    slot.lost = true;
    assertEquals(List.of(slot), roster.repair());
    roster.release(slot);
    take(null);
    roster.release(slot);
    assertNull(take(null));
  }

  @Test
  void aRetiredWorkerStaysForItsObjectsAlone() {
    start(1, 1, 9);
    Member old = members.get(0);
    old.pinned = true;
    roster.retire(old);
    var any = queue(null);
    roster.release(take(old));
    assertEquals(List.of(), roster.finished());
    Member successor = new Member(1);
    roster.promote(successor, null);
    assertSame(successor, Waits.get(any).worker);
    old.pinned = false;
    assertEquals(List.of(old), roster.finished());
  }

  @Test
  void noMoreWorkersLingerThanThePoolHas() {
    start(1, 1, 9);
    Member second = new Member(1);
    second.pinned = members.get(0).pinned = true;
    roster.replaceAll(List.of(second), List.of());
    roster.replaceAll(List.of(new Member(1)), List.of());
    assertEquals(members, roster.finished());
  }
}
