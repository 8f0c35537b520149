package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Generators as streams, and Java's iterators in Python. */
class StreamConformance {
  private final Python py = Hosts.python();

  StreamConformance() {
    py.exec(
        """
        import asyncio
        log = []
        def counts(n):
            try:
                for i in range(n):
                    log.append(i)
                    yield i
            finally:
                log.append('closed')
        async def counts_async(n):
            try:
                for i in range(n):
                    await asyncio.sleep(0)
                    log.append(i)
                    yield i
            finally:
                log.append('closed')
        def breaks():
            yield None
            raise ValueError('midway')
        """);
  }

  @Test
  void itemsAreMadeOnDemandAndClosingClosesTheGenerator() {
    for (String name : List.of("counts", "counts_async")) {
      py.exec("log.clear()");
      try (Stream<TVMValue> items = py.function("__main__", name).stream(1000)) {
        assertEquals(List.of(0L, 1L), items.limit(2).map(TVMValue::asLong).toList());
        assertEquals(List.of(0L, 1L), py.eval("log").asList());
      }
      assertEquals(List.of(0L, 1L, "closed"), py.eval("log").asList());
      assertEquals(3, py.function("__main__", name).stream(3).toList().size());
      assertEquals(
          List.of(),
          py.liveHandleSites().stream().filter(site -> site.contains("Cursor")).toList());
    }
  }

  @Test
  void aGeneratorKeepsItsContextVariablesToItself() {
    py.exec(
        """
        import decimal
        def third(): return str(decimal.Decimal(1) / 3)
        def thirds(digits):
            with decimal.localcontext(decimal.Context(digits)):
                while True: yield third()
        async def thirds_async(digits):
            for each in thirds(digits):
                await asyncio.sleep(0)
                yield each
        """);
    for (String name : List.of("thirds", "thirds_async")) {
      try (Stream<TVMValue> few = py.function("__main__", name).stream(2);
          Stream<TVMValue> more = py.function("__main__", name).stream(4)) {
        Iterator<TVMValue> first = few.iterator();
        Iterator<TVMValue> second = more.iterator();
        for (int i = 0; i < 3; i++) {
          assertEquals("0.33", first.next().asString());
          assertEquals("0.3333", CompletableFuture.supplyAsync(second::next).join().asString());
          assertEquals(30, py.eval("third()").asString().length());
        }
      }
    }
  }

  @Test
  void aGeneratorKeepsItsThreadWhileOtherCallsComeAndGo() throws Exception {
    py.exec(
        """
        import threading
        def threads():
            first = threading.get_ident()
            try:
                while True: yield threading.get_ident() == first
            finally:
                log.append(threading.get_ident() == first)
        """);
    Callable<List<Boolean>> read =
        () -> {
          try (Stream<TVMValue> items = py.function("__main__", "threads").stream()) {
            return items.limit(200).map(TVMValue::asBoolean).distinct().toList();
          }
        };
    ExecutorService readers = Executors.newFixedThreadPool(4);
    try {
      for (Future<List<Boolean>> seen : readers.invokeAll(Collections.nCopies(8, read))) {
        assertEquals(List.of(true), seen.get());
      }
    } finally {
      readers.shutdown();
    }
    assertEquals(Collections.nCopies(8, true), py.eval("log").asList());
  }

  @Test
  void aGeneratorCleansUpForAnInterruptedReaderAndOnceItIsAbandoned() {
    py.exec(
        """
        import contextvars, queue
        variable, cleaned = contextvars.ContextVar('variable'), queue.SimpleQueue()
        def tidy():
            token = variable.set(1)
            try: yield 1
            finally:
                variable.reset(token)
                cleaned.put(True)
        async def tidy_async():
            try: yield 1
            finally:
                await asyncio.sleep(0.001)
                cleaned.put(True)
        """);
    for (String name : List.of("tidy", "tidy_async")) {
      try (Stream<TVMValue> items = py.function("__main__", name).stream()) {
        items.iterator().next();
        Thread.currentThread().interrupt();
      }
      assertTrue(Thread.interrupted());
      assertTrue(py.eval("cleaned.get_nowait()").asBoolean());
      py.function("__main__", name).stream().iterator().next();
      for (int tries = 0; py.eval("cleaned.empty()").asBoolean(); tries++) {
        assertTrue(tries < 300, name);
        System.gc();
        LockSupport.parkNanos(100_000_000);
      }
      py.eval("cleaned.get()");
    }
  }

  @Test
  void aFailureEndsTheStream() {
    Iterator<TVMValue> items = py.function("__main__", "breaks").stream().iterator();
    assertTrue(items.next().isNull());
    fails(PythonException.class, items::next, "midway");
    assertFalse(items.hasNext());
    fails(IllegalArgumentException.class, lambda("lambda: 1")::stream, "iterable");
  }

  @Test
  void javaIteratorsAndStreamsYieldPlainValuesLazily() {
    Function firstThree = lambda("lambda items: repr([x for _, x in zip(range(3), items)])");
    assertEquals("['a', True]", firstThree.call(List.of("a", true).iterator()).asString());
    assertEquals("[1, 2, 4]", firstThree.call(Stream.iterate(1, n -> 2 * n)).asString());
  }
}
