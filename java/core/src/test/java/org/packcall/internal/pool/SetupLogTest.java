package org.packcall.internal.pool;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.internal.Access.API;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.packcall.PythonException;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Resource;
import org.packcall.internal.core.SetupStep.Effect;

class SetupLogTest {
  private final SetupLog log = new SetupLog(1000);
  private final SetupLog.Progress origin = new SetupLog.Progress();
  private final SetupLog.Progress worker = new SetupLog.Progress();

  private Resource add(String key) {
    return add(key, key == null || key.startsWith("import") ? Effect.LASTS : Effect.SETS, false);
  }

  private Resource add(String key, Effect effect, boolean wasUnset) {
    Resource work = new Resource();
    log.settle(log.add(key, work, true, origin, 0), effect, wasUnset);
    return work;
  }

  private List<Counted> replayedIn(SetupLog.Progress progress) {
    List<Counted> run = new ArrayList<>();
    log.catchUp(progress, true, step -> run.add(step.work()));
    return run;
  }

  private static PythonException raised() {
    return API.pythonException("ValueError", "", new StackTraceElement[0], null, null);
  }

  @Test
  void aWorkerRunsEachStepOnceAndInOrder() {
    List<Resource> first = List.of(add(null), add("import a"));
    assertTrue(log.isAhead(worker));
    assertEquals(first, replayedIn(worker));
    assertFalse(log.isAhead(worker));
    Resource later = add(null);
    assertEquals(List.of(later), replayedIn(worker));
    assertEquals(List.of(), replayedIn(origin));
  }

  @Test
  void aNameThatIsSetAgainLeavesOneStep() {
    Resource old = add("name f");
    List<Resource> kept = List.of(add("name g"), add("name f"));
    assertEquals(kept, replayedIn(worker));
    assertEquals(1, old.freed);
  }

  @Test
  void whatHasBeenUndoneLeavesOnceEveryWorkerHasSeenThat() {
    add("name f", Effect.SETS, true);
    add("name f", Effect.SETS, false);
    List<Resource> undoing =
        List.of(add("name f", Effect.UNSETS, false), add("close m", Effect.PASSES, false));
    log.dropPassed(worker.lastStep());
    assertEquals(undoing, replayedIn(worker));
    log.dropPassed(worker.lastStep());
    assertEquals(List.of(), replayedIn(new SetupLog.Progress()));
  }

  @Test
  void theRemovalOfANameThatCodeGaveStays() {
    Resource code = add(null);
    add("name f", Effect.UNSETS, false);
    add("name f", Effect.SETS, true);
    Resource removal = add("name f", Effect.UNSETS, false);
    log.dropPassed(Long.MAX_VALUE);
    assertEquals(List.of(code, removal), replayedIn(worker));
  }

  @Test
  void aNameStaysIfCodeHasRunSince() {
    List<Resource> all =
        List.of(add("name f"), add(null), add("name f"), add("import a"), add("name f"));
    assertEquals(all, replayedIn(worker));
  }

  @Test
  void anImportIsKnownUntilItIsForgotten() {
    Resource work = add("import a");
    add("name f");
    assertEquals(
        List.of(true, false, false),
        Stream.of("import a", "import b", "name f").map(log::has).toList());
    log.forget(work);
    assertFalse(log.has("import a"));
  }

  @Test
  void aStepThatFailsIsNotTriedThereAgain() {
    add(null);
    Resource next = add(null);
    assertThrows(
        PythonException.class,
        () ->
            log.catchUp(
                worker,
                true,
                step -> {
                  throw raised();
                }));
    assertEquals(1, worker.lastStep());
    assertEquals(List.of(next), replayedIn(worker));
  }

  @Test
  void aSuccessorIsTriedEarlyAndMayFailThere() {
    Resource earlier = add(null);
    Resource code = add(null);
    Resource later = add(null);
    log.succeed(earlier, later);
    log.forget(earlier);
    List<Counted> run = new ArrayList<>();
    log.catchUp(
        worker,
        true,
        step -> {
          run.add(step.work());
          if (run.size() == 1) {
            throw raised();
          }
        });
    assertEquals(List.of(later, code, later), run);
    log.forget(later);
    assertEquals(List.of(code), replayedIn(new SetupLog.Progress()));
  }

  @Test
  void aCallMadeByAStepDoesNotStartTheReplayAgain() {
    add(null);
    add(null);
    List<Boolean> ahead = new ArrayList<>();
    log.catchUp(worker, true, step -> ahead.add(log.isAhead(worker)));
    assertEquals(List.of(false, false), ahead);
  }

  @Test
  void workThatItsOwnerFreedIsSkippedAndNotFreedAgain() {
    Resource lent = new Resource();
    log.add(null, lent, false, origin, 0);
    Resource held = add(null);
    lent.release();
    assertEquals(List.of(held), replayedIn(worker));
    log.clear();
    assertEquals(List.of(1, 1), List.of(lent.freed, held.freed));
  }

  @Test
  void aSlowStepGetsLongerToReplay() {
    assertEquals(1400, log.add(null, new Resource(), true, origin, 100).timeoutNanos());
  }
}
