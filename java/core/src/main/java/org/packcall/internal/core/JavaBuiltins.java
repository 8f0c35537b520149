package org.packcall.internal.core;

import static org.packcall.internal.Access.API;

import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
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
import org.packcall.internal.bind.Members;
import org.packcall.internal.bind.Subclass;
import org.packcall.internal.convert.Everyday;
import org.packcall.internal.convert.Original;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.wire.Wire;

/** What any Python may ask of Java, by name, through {@code call_java}. */
public final class JavaBuiltins {
  private static final Set<String> ON_OBJECTS =
      Set.of(
          "adapt",
          "asObject",
          "members",
          "signatures",
          "invoke",
          "view",
          "get",
          "set",
          "class",
          "isInstance",
          "implement");

  private JavaBuiltins() {}

  /** Whether the built-in needs Java's values as they are, and not as the table gives them. */
  static boolean takesOriginals(String name) {
    return ON_OBJECTS.contains(name);
  }

  static Object call(String name, TVMValue[] args, boolean isPlain) throws Exception {
    Object first = args.length > 1 ? Original.objectOf(API.plain(args[1])) : null;
    switch (name) {
      case "identity":
        return first;
      case "adapt":
        if (!args[2].isNull()) {
          return Callbacks.ofMethod(first, args[2].asString(), args[3].asBoolean());
        }
        return first instanceof Function ? first : Callbacks.adapt(first);
      case "asObject":
        return new ValueWriter.AsObject(first);
      case "members":
        return Members.names(first);
      case "signatures":
        return args[2].isNull()
            ? Callbacks.signatures(first)
            : Members.signatures(first, args[2].asString());
      case "invoke", "view":
        TVMValue[] rest = Arrays.copyOfRange(args, 3, args.length);
        return Members.invoke(first, args[2].asString(), rest, isPlain, name.equals("view"));
      case "get":
        return Members.get(first, args[2], isPlain);
      case "isInstance":
        return ((Members.Statics) first).type().isInstance(Original.objectOf(API.plain(args[2])));
      case "overridable":
        return Subclass.describe(((Members.Statics) first).type());
      case "implement":
        return Subclass.create(
            ((Members.Statics) first).type(),
            args[2],
            args[3].asList(),
            Arrays.copyOfRange(args, 4, args.length));
      case "set":
        return Members.set(first, args[2], args[3]);
      case "asHinted":
        return Everyday.asHinted(
            first, args[2].asList(), args[3].isNull() ? null : args[3].asList(), args[4].asList());
      case "tabulate":
        return ValueWriter.Rows.of(args[1].asList(), args[2].isNull() ? null : args[2].asString());
      case "read":
        byte[] room = new byte[args[2].as(int.class)];
        return Arrays.copyOf(room, Math.max(0, ((InputStream) first).read(room)));
      case "write":
        ((OutputStream) first).write(args[2].asBytes());
        return null;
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
