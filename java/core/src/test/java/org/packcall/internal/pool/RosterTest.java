package org.packcall.internal.pool;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;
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
    public RuntimeException gone() {
      return new NoSuchElementException();
    }
  }

  private Roster<Member> roster;
  private List<Member> members;

  private void start(int workers, int slots, int maxQueue, long recycleAfterCalls) {
    roster = new Roster<>(new PoolOptions(workers, slots, maxQueue, recycleAfterCalls, 0, 0, 0));
    members = Stream.generate(() -> new Member(slots)).limit(workers).toList();
    roster.replaceAll(members);
  }

  /** Null if it would have to wait. */
  private Roster.Slot<Member> take(Member pinned) {
    return roster.acquire(pinned, true, Deadline.after(1));
  }

  private Future<Roster.Slot<Member>> queue(Member pinned) {
    int before = roster.queued();
    Future<Roster.Slot<Member>> waiting =
        CompletableFuture.supplyAsync(
            () -> roster.acquire(pinned, true, Deadline.NONE), Threads::background);
    while (roster.queued() == before && !waiting.isDone()) {
      Thread.yield();
    }
    return waiting;
  }

  @Test
  void callsGoToTheLeastBusyWorkerAndNoSlotIsGivenTwice() {
    start(2, 2, 9, 0);
    List<Roster.Slot<Member>> slots = List.of(take(null), take(null), take(null), take(null));
    assertNotSame(slots.get(0).worker(), slots.get(1).worker());
    assertEquals(4, Set.copyOf(slots).size());
    assertNull(take(null));
    assertEquals(0, roster.queued());
  }

  @Test
  void aWorkerThatHasGoneIsPassedOver() {
    start(2, 1, 9, 0);
    members.get(0).gone = true;
    assertSame(members.get(1), take(null).worker());
    assertNull(take(null));
  }

  @Test
  void waitersAreServedInOrder() {
    start(1, 1, 9, 0);
    Roster.Slot<Member> slot = take(null);
    for (var waiting : List.of(queue(null), queue(members.get(0)), queue(null))) {
      assertFalse(waiting.isDone());
      roster.release(slot);
      assertNull(take(null));
      slot = Waits.get(waiting);
    }
  }

  @Test
  void aWaiterForOneWorkerDoesNotHoldUpAnother() {
    start(2, 1, 9, 0);
    take(members.get(0));
    Roster.Slot<Member> other = take(members.get(1));
    var pinned = queue(members.get(0));
    var any = queue(null);
    roster.release(other);
    assertEquals(other, Waits.get(any));
    roster.remove(members.get(0));
    assertThrows(NoSuchElementException.class, () -> Waits.get(pinned));
    assertThrows(NoSuchElementException.class, () -> take(members.get(0)));
  }

  @Test
  void aFullQueueRefusesAndClosingFailsTheRest() {
    start(1, 1, 1, 0);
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
    start(1, 1, 9, 0);
    Roster.Slot<Member> slot = take(null);
    Thread.currentThread().interrupt();
    assertThrows(PackedException.class, () -> roster.acquire(null, true, Deadline.NONE));
    assertTrue(Thread.interrupted());
    roster.release(slot);
    assertEquals(slot, take(null));
  }

  @Test
  void aWorkerRetiresOnItsLastCallAndLeavesAfterIt() {
    start(1, 1, 9, 2);
    roster.release(take(null));
    roster.release(roster.acquire(null, false, Deadline.NONE));
    assertEquals(members, roster.active());
    Roster.Slot<Member> last = take(null);
    assertEquals(List.of(), roster.active());
    assertEquals(List.of(), roster.removeFinished());
    roster.release(last);
    assertEquals(members, roster.removeFinished());
  }

  @Test
  void aRetiredWorkerStaysForItsObjectsAlone() {
    start(1, 1, 9, 0);
    Member old = members.get(0);
    old.pinned = true;
    roster.retire(old);
    var any = queue(null);
    roster.release(take(old));
    assertEquals(List.of(), roster.removeFinished());
    Member successor = new Member(1);
    roster.add(successor);
    assertSame(successor, Waits.get(any).worker());
    old.pinned = false;
    assertEquals(List.of(old), roster.removeFinished());
  }

  @Test
  void noMoreWorkersLingerThanThePoolHas() {
    start(1, 1, 9, 0);
    Member second = new Member(1);
    second.pinned = members.get(0).pinned = true;
    roster.replaceAll(List.of(second));
    roster.replaceAll(List.of(new Member(1)));
    assertEquals(members, roster.removeFinished());
  }
}
