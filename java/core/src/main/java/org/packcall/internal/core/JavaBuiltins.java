package org.packcall.internal.core;

import static org.packcall.internal.Access.API;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.BaseStream;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.wire.Wire;

/** What any Python may ask of Java, by name, through {@code call_java}. */
public final class JavaBuiltins {
  private JavaBuiltins() {}

  public static Object call(String name, TVMValue[] args) throws Exception {
    Object first = args.length > 1 ? API.plain(args[1]) : null;
    switch (name) {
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
        BlockingQueue<Long> finished = (BlockingQueue<Long>) API.plain(args[2]);
        long key = args[3].asLong();
        ((CompletionStage<?>) first).whenComplete((result, failure) -> finished.add(key));
        return null;
      case "poll":
        return ((BlockingQueue<?>) first).poll(1, TimeUnit.SECONDS);
      case "cancel":
        return ((CompletionStage<?>) first).toCompletableFuture().cancel(true);
      case "outcome":
        return outcome((CompletionStage<?>) first);
      default:
        throw Wire.malformed("unknown built-in");
    }
  }

  private static Object outcome(CompletionStage<?> finished) {
    try {
      return finished.toCompletableFuture().join();
    } catch (CompletionException failure) {
      throw Failures.rethrow(failure.getCause() == null ? failure : failure.getCause());
    }
  }
}
