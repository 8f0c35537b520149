package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.eventually;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A deadline changes when a call ends, and nothing else. */
class DeadlineConformance {
  private static final Duration LONG = Duration.ofSeconds(30);
  private static final Duration BRIEF = Duration.ofMillis(300);
  private static final String SOURCE =
      """
      import contextvars, threading
      lock, local = threading.RLock(), threading.local()
      variable = contextvars.ContextVar("variable", default="unset")
      gate, outcomes = threading.Lock(), []
      def holding(f):
          with lock:
              local.name = "outer"
              token = variable.set("outer")
              try:
                  return f()
              finally:
                  local.name = "unset"
                  variable.reset(token)
      def held():
          free = lock.acquire(blocking=False)
          if free: lock.release()
          return [free, getattr(local, "name", "unset"), variable.get()]
      def apply_to_nothing(f): return f()
      def each(f):
          yield f()
          yield f()
      async def awaited(f): return f()
      def endless(started, ended):
          try:
              started()
              while True: pass
          finally:
              ended()
      def overdue(f):
          gate.acquire()
          try:
              gate.acquire()
          finally:
              try:
                  f()
              except BaseException as error:
                  outcomes.append(str(error))
      """;

  interface Applier {
    @PythonName("apply_to_nothing")
    boolean apply(Supplier<Boolean> f);
  }

  private final Python py = Hosts.python();
  private final Thread caller = Thread.currentThread();
  private final Supplier<Boolean> isCaller = () -> Thread.currentThread() == caller;

  DeadlineConformance() {
    py.exec(SOURCE);
  }

  private Function main(String name) {
    return py.function("__main__", name);
  }

  private Function timed(String name) {
    return main(name).withTimeout(LONG);
  }

  @Test
  void aCallbackHasItsCallersThreadLocalsAndMonitors() {
    ThreadLocal<String> transaction = new ThreadLocal<>();
    transaction.set("mine");
    Supplier<Object> look = () -> transaction.get() + " " + Thread.holdsLock(transaction);
    synchronized (transaction) {
      assertEquals("mine true", timed("apply_to_nothing").call(look).asString());
    }
  }

  @Test
  void streamsIteratorsAndInterfacesUseTheCallingThread() {
    try (Stream<TVMValue> items = timed("each").stream(isCaller)) {
      assertEquals(List.of(true, true), items.map(TVMValue::asBoolean).toList());
    }
    assertEquals(
        List.of(true, true),
        lambda("list").withTimeout(LONG).call(Stream.generate(isCaller).limit(2)).asList());
    try (Python own = Hosts.builder().timeout(LONG).start()) {
      own.exec(SOURCE);
      assertTrue(own.importModule("__main__").as(Applier.class).apply(isCaller));
    }
  }

  @Test
  void aNestedCallIsOnThePythonThreadOfTheOuterOne() {
    for (Function inner : List.of(main("held"), timed("held"))) {
      Supplier<Object> nested = inner::call;
      Supplier<Object> twice = () -> timed("apply_to_nothing").call(nested);
      assertEquals(List.of(true, "outer", "outer"), timed("holding").call(nested).asList());
      assertEquals(List.of(true, "outer", "outer"), timed("holding").call(twice).asList());
    }
    Supplier<Object> deep = () -> main("apply_to_nothing").call(isCaller);
    assertTrue(timed("apply_to_nothing").call(deep).asBoolean());
  }

  @Test
  void aDeadlineOnANestedCallAloneKeepsContextVariablesAndTheEventLoopUsable() {
    Supplier<Object> read = lambda("variable.get").withTimeout(LONG)::call;
    assertEquals("outer", main("holding").call(read).asString());
    assertEquals("unset", ((TVMValue) read.get()).asString());
    Runnable write = lambda("lambda: variable.set('inner') and None").withTimeout(LONG)::call;
    Function readAfter = lambda("lambda f: holding(lambda: f() or variable.get())");
    assertEquals("inner", readAfter.call(write).asString());
    Supplier<Object> coroutine = () -> timed("awaited").call((Supplier<Long>) () -> 7L);
    assertEquals(7, main("awaited").call(coroutine).asLong());
  }

  @Test
  void aCoroutinesCallbackIsNeverOnTheCallingThread() {
    assertFalse(main("awaited").call(isCaller).asBoolean());
    assertFalse(timed("awaited").call(isCaller).asBoolean());
  }

  @Test
  void aCallbackIsNotStoppedAndTheDeadlineTakesEffectWhenItReturns() {
    List<Object> seen = new CopyOnWriteArrayList<>();
    Function apply = main("apply_to_nothing");
    Function.Callback slow =
        args -> {
          Thread.sleep(2 * BRIEF.toMillis());
          return seen.add(isCaller.get());
        };
    apply.call(isCaller);
    fails(CallTimeoutException.class, () -> apply.withTimeout(BRIEF).call(slow), "300 ms");
    assertEquals(List.of(true), seen);
    assertFalse(Thread.interrupted());
  }

  @Test
  void aNestedCallEndsByTheOuterDeadline() {
    Function endless = main("endless");
    Runnable nothing = () -> {};
    Runnable nested = () -> endless.call(nothing, nothing);
    fails(
        CallTimeoutException.class,
        () -> main("apply_to_nothing").withTimeout(BRIEF).call(nested),
        "300 ms");
    assertEquals(2, py.eval("1 + 1").asLong());
  }

  @Test
  void aNestedDeadlineLeavesTheOuterCallRunning() {
    Function endless = main("endless").withTimeout(BRIEF);
    Runnable nothing = () -> {};
    Supplier<Object> nested =
        () -> fails(CallTimeoutException.class, () -> endless.call(nothing, nothing)).getMessage();
    assertTrue(timed("apply_to_nothing").call(nested).asString().contains("300 ms"));
  }

  @Test
  void noCallbackRunsOnceTheCallerHasLeft() {
    CountDownLatch called = new CountDownLatch(1);
    Runnable callback = called::countDown;
    Function overdue = main("overdue").withTimeout(BRIEF);
    fails(CallTimeoutException.class, () -> overdue.call(callback));
    assertTrue(timed("apply_to_nothing").call(isCaller).asBoolean());
    if (!Hosts.isWorkers()) {
      py.eval("gate.release()");
      eventually(() -> called.getCount() == 0 || py.eval("bool(outcomes)").asBoolean());
    }
    assertEquals(1, called.getCount());
  }

  @Test
  void anInterruptEndsTheCallAndStaysSet() {
    List<Boolean> cleanedUp = new CopyOnWriteArrayList<>();
    Runnable interrupt = caller::interrupt;
    Runnable ended = () -> cleanedUp.add(isCaller.get());
    fails(PackedException.class, () -> timed("endless").call(interrupt, ended), "interrupted");
    assertTrue(Thread.interrupted());
    assertFalse(cleanedUp.contains(false)); // on a slow machine it may come too late to run
  }

  @Test
  void aJavaFunctionRunsOnTheCallingThreadAndIsInterrupted() {
    Thread[] ran = new Thread[1];
    Function sleep =
        Function.convertFunc(
            args -> {
              ran[0] = Thread.currentThread();
              Thread.sleep(args[0].asLong());
              return 1;
            });
    assertEquals(1, sleep.withTimeout(LONG).call(0).asLong());
    assertSame(caller, ran[0]);
    assertTrue(
        fails(CallTimeoutException.class, () -> sleep.withTimeout(BRIEF).call(600_000)).stopped());
    assertFalse(Thread.interrupted());
    assertSame(
        CallTimeoutException.class,
        sleep.withTimeout(BRIEF).callAsync(20_000).handle((x, late) -> late).join().getClass());
    assertNotSame(caller, ran[0]);
    sleep.release();
  }
}
