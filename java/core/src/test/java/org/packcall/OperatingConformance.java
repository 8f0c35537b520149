package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.fails;

import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.SpanProcessor;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What a service needs around its calls: objects, deadlines, context and readiness. */
class OperatingConformance {
  private static final String SOURCE =
      """
      import asyncio, pathlib, packcall
      class Greeter:
          def __init__(self, home: pathlib.Path, *rest): self.words = [home.name, *rest]
          def greet(self): return self.words
          def wait(self):
              while True: pass
          wait_later = wait_too = wait
          def items(self): yield self.wait()
      class Local:
          alive = 0
          def __init__(self): Local.alive += 1
          def __del__(self): Local.alive -= 1
      def failing():
          local = Local()
          raise ValueError("no")
      async def failing_later():
          local = Local()
          raise ValueError("no")
      async def made_later(): return [1]
      def seen(): return packcall.context()
      async def seen_later():
          await asyncio.sleep(0)
          return await asyncio.to_thread(seen)
      def seen_each():
          while True: yield seen()
      def seen_around(f): return [seen(), f(), seen()]
      async def traced():
          from opentelemetry import propagate
          from opentelemetry.sdk.trace import TracerProvider
          tracer = TracerProvider(shutdown_on_exit=False).get_tracer("app")
          with tracer.start_as_current_span("score", propagate.extract(packcall.context())) as span:
              return [f"{span.context.trace_id:032x}", f"{span.parent.span_id:016x}"]
      """;

  @Timeout(millis = 40)
  interface Greeter {
    @Timeout(millis = 30_000)
    List<String> greet();

    @Timeout(millis = 50)
    @PythonName("wait")
    void spin();

    void waitToo();

    CompletableFuture<Void> waitLater();
  }

  interface Endless {
    Iterator<Long> items();
  }

  @Timeout(millis = 60)
  interface BriefEndless extends Endless {
    @PythonName("items")
    Iterable<Long> iterable();

    @PythonName("items")
    CompletableFuture<Stream<Long>> later();
  }

  interface Instant {
    @Timeout(millis = 0)
    void greet();
  }

  private static final ThreadLocal<Map<String, String>> MDC = new ThreadLocal<>();
  private static Python py;

  @BeforeAll
  static void start() {
    Python.Builder builder = Hosts.builder().context(MDC::get);
    py = (Hosts.isWorkers() ? builder.killGrace(Duration.ofSeconds(30)) : builder).start();
    py.exec(SOURCE);
  }

  @AfterAll
  static void stop() {
    py.close();
  }

  private static Function main(String name) {
    return py.function("__main__", name);
  }

  private static <T> T within(Map<String, String> entries, Callable<T> work) throws Exception {
    Map<String, String> outer = MDC.get();
    MDC.set(entries);
    try {
      return work.call();
    } finally {
      MDC.set(outer);
    }
  }

  @Test
  void createMakesAnObjectFromHintedArguments() {
    try (ObjectRef greeter = py.create("__main__:Greeter", "/home/hello", "world");
        ObjectRef list = py.create("builtins:list", List.of(1, 2))) {
      assertEquals(List.of("hello", "world"), greeter.as(Greeter.class).greet());
      assertEquals(2, list.call("__len__").asLong());
    }
    try (ObjectRef awaited = py.create("__main__:made_later")) {
      assertEquals(1, awaited.call("__len__").asLong());
    }
    fails(IllegalArgumentException.class, () -> py.create("__main__.Greeter"), "module:Name");
    fails(PythonException.class, () -> py.create("__main__:Greater"), "Greater");
    fails(PythonException.class, () -> py.create("__main__:Greeter"), "home");
  }

  @Test
  void aBoundMethodHasItsOwnDeadlineOrItsInterfaces() {
    try (ObjectRef object = py.create("__main__:Greeter", "a")) {
      Greeter greeter = object.as(Greeter.class);
      fails(CallTimeoutException.class, greeter::spin, "50 ms");
      fails(CallTimeoutException.class, greeter::waitToo, "40 ms");
      fails(ExecutionException.class, () -> greeter.waitLater().get(), "40 ms");
      fails(IllegalArgumentException.class, () -> object.as(Instant.class), "millis = 0");
    }
  }

  @Test
  void aDeadlineHoldsForEachKindOfLazyResult() throws Exception {
    try (ObjectRef object = py.create("__main__:Greeter", "a")) {
      BriefEndless endless = object.as(BriefEndless.class);
      for (Iterator<Long> items :
          List.of(
              endless.items(), endless.iterable().iterator(), endless.later().get().iterator())) {
        fails(CallTimeoutException.class, items::next, "60 ms");
      }
    }
  }

  @Test
  void anExceptionKeepsNoLocalsAlive() throws Exception {
    for (String name : List.of("failing", "failing_later")) {
      // On another thread, as in the Python host this one has Python code waiting beneath it.
      Throwable kept = assertThrows(ExecutionException.class, main(name).callAsync()::get);
      if (Hosts.isFreeThreaded()) {
        py.eval("__import__('gc').collect()");
      }
      assertEquals(0, py.eval("Local.alive").asLong(), kept.toString());
    }
  }

  @Test
  void theContextIsTheCallersInEveryKindOfCall() throws Exception {
    Map<String, String> entries = new HashMap<>(Map.of("request", "r1"));
    entries.put("user", null);
    List<Callable<TVMValue>> calls =
        List.of(
            main("seen")::call,
            main("seen_later")::call,
            main("seen").withTimeout(Duration.ofSeconds(30))::call,
            () -> main("seen_later").callAsync().get(),
            () -> py.eval("seen()"));
    for (Callable<TVMValue> call : calls) {
      assertEquals(entries, within(entries, call).asMap());
      assertEquals(Map.of(), call.call().asMap());
    }
    try (Stream<TVMValue> stream = main("seen_each").stream()) {
      var items = stream.iterator();
      for (Map<String, String> each : List.of(Map.of("item", "1"), Map.of("item", "2"))) {
        assertEquals(each, within(each, items::next).asMap());
      }
    }
  }

  @Test
  void aNestedCallHasItsOwnContext() throws Exception {
    Map<String, String> outer = Map.of("depth", "1");
    Map<String, String> inner = Map.of("other", "2");
    Function.Callback nested = args -> within(inner, main("seen")::call);
    assertEquals(
        List.of(outer, inner, outer),
        within(outer, () -> main("seen_around").call(nested)).asList());
  }

  @Test
  void aPythonSpanIsTheChildOfAJavaOne() throws Exception {
    SpanProcessor discarding = SimpleSpanProcessor.create(SpanExporter.composite());
    try (SdkTracerProvider provider =
        SdkTracerProvider.builder().addSpanProcessor(discarding).build()) {
      Span span = provider.get("app").spanBuilder("request").startSpan();
      Map<String, String> headers = new HashMap<>();
      W3CTraceContextPropagator.getInstance().inject(Context.root().with(span), headers, Map::put);
      assertEquals(
          List.of(span.getSpanContext().getTraceId(), span.getSpanContext().getSpanId()),
          within(headers, main("traced")::call).asList());
      span.end();
    }
  }

  @Test
  void aFuturesDeadlineHoldsBehindOthers() throws Exception {
    CountDownLatch released = new CountDownLatch(1);
    Function.Callback hold =
        args -> {
          released.await();
          return null;
        };
    Function seen = main("seen");
    Function around = main("seen_around");
    List<CompletableFuture<TVMValue>> others =
        Stream.generate(() -> around.callAsync(hold)).limit(260).toList();
    Checks.eventually(() -> !Hosts.isWorkers() || py.health().queued() == 259);
    try {
      CompletableFuture<TVMValue> late = seen.withTimeout(Duration.ofMillis(50)).callAsync();
      Throwable failure = assertThrows(ExecutionException.class, late::get).getCause();
      assertTrue(failure instanceof CallTimeoutException, failure.toString());
    } finally {
      released.countDown();
    }
    others.forEach(CompletableFuture::join);
  }

  @Test
  void itIsReadyUntilItIsClosed() {
    Python other = Hosts.builder().start();
    assertTrue(other.health().isReady());
    other.close();
    assertFalse(other.health().isReady());
  }
}
