package org.packcall;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.BaseStream;

/** What the library's Python code asks of Java, by name, through {@code call_java}. */
final class JavaBuiltins {
  private JavaBuiltins() {}

  static Object call(TVMValue[] args) throws Exception {
    Object first = args.length > 1 ? args[1].plain() : null;
    switch (args[0].asString()) {
      case "identity":
        return first;
      case "adapt":
        if (!args[2].isNull()) {
          return Callbacks.ofMethod(first, args[2].asString(), args[3].asBoolean());
        }
        return first instanceof Function ? first : Callbacks.adapt(first);
      case "iterator":
        return new ValueWriter.Token(
            first instanceof BaseStream<?, ?> stream ? stream.iterator() : first);
      case "next":
        Iterator<?> items = (Iterator<?>) first;
        return items.hasNext() ? Collections.singletonList(items.next()) : List.of();
      case "close":
        if (first instanceof AutoCloseable closeable) {
          closeable.close();
        }
        return null;
      case "newQueue":
        return new ValueWriter.Token(new LinkedBlockingQueue<Long>());
      case "watch":
        @SuppressWarnings("unchecked")
        BlockingQueue<Long> finished = (BlockingQueue<Long>) args[2].plain();
        long key = args[3].asLong();
        ((CompletionStage<?>) first).whenComplete((result, failure) -> finished.add(key));
        return null;
      case "poll":
        return ((BlockingQueue<?>) first).poll(1, TimeUnit.SECONDS);
      case "cancel":
        return ((CompletionStage<?>) first).toCompletableFuture().cancel(true);
      case "outcome":
        return outcome((CompletionStage<?>) first);
      case "liveHandles":
        return Registries.inProcessScopes().stream().mapToInt(Scope::ownedCount).sum();
      case "liveHandleSites":
        return Registries.inProcessScopes().stream()
            .flatMap(scope -> scope.ownedSites().stream())
            .toList();
      case "traceHandles":
        Claim.trace(args[1].asBoolean());
        return null;
      default:
        return callHost(args, first);
    }
  }

  private static Object callHost(TVMValue[] args, Object first) throws Exception {
    switch (args[0].asString()) {
      case "shelve":
        return JPypeSupport.shelve(
            first instanceof Function function ? function.callback() : first);
      case "unshelve":
        Object object = JPypeSupport.unshelve(args[1].asLong());
        return object == null ? null : new ValueWriter.Token(object);
      case "offerShelf":
        JPypeSupport.offerShelf(args[1].asFunction());
        return null;
      case "hostJPype":
        JPypeSupport.host(args[1].asString(), args[2].asFunction());
        return null;
      case "removeJPypeHook":
        JPypeSupport.removeHook();
        return null;
      case "retargetJPype":
        return JPypeSupport.retarget();
      case "runShutdownHooks":
        return Shutdown.runHooksForPython();
      case "interrupterOfThisThread":
        return Shutdown.interrupterOfThisThread();
      default:
        throw Wire.malformed("unknown built-in");
    }
  }

  private static Object outcome(CompletionStage<?> finished) {
    try {
      return finished.toCompletableFuture().join();
    } catch (CompletionException failure) {
      throw Errors.rethrow(failure.getCause() == null ? failure : failure.getCause());
    }
  }
}
