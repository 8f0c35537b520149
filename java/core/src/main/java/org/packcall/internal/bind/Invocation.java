package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.PlainValues;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Cursor;
import org.packcall.internal.core.Relay;
import org.packcall.internal.core.Task;
import org.packcall.internal.util.Threads;
import org.packcall.internal.wire.Mismatch;

/** A call to a function of either language, with keywords. A null target gives a TVMValue. */
public final class Invocation {
  public final List<Object> positional = new ArrayList<>();
  public final Map<String, Object> keywords = new LinkedHashMap<>();
  public Function function;

  public Invocation(Function function) {
    this.function = function;
  }

  public Object invoke(Coercion target) {
    if (!API.isLocal(function)) {
      return begin(target).finish(target);
    }
    return timed(localCall(target)).get();
  }

  public CompletableFuture<Object> invokeAsync(Coercion target) {
    if (!API.isLocal(function)) {
      return begin(target).finishAsync(target);
    }
    Task<Object> task = new Task<>(timed(localCall(target)), () -> {});
    Threads.background(task);
    return task;
  }

  public Stream<Object> stream(JavaType item) {
    try (TVMValue source = (TVMValue) invoke(null)) {
      return Cursor.over(
          API.plain(source), item, Coercions.of(item), API.timeoutNanos(function), true);
    } catch (Mismatch mismatch) {
      throw mismatch.in("result");
    }
  }

  private Call begin(Coercion target) {
    Call call = Call.to(function, Coercion.flagsFor(target)).putAll(positional.toArray());
    keywords.forEach(call::putKeyword);
    return call;
  }

  private Supplier<Object> timed(Supplier<Object> work) {
    long timeoutNanos = API.timeoutNanos(function);
    return timeoutNanos == 0 ? work : () -> Relay.runLocal(timeoutNanos, work);
  }

  /** A Java function called from Java sees what it would if Python had called it. */
  private Supplier<Object> localCall(Coercion target) {
    Function.Callback callback = API.callback(function);
    TVMValue[] args = new TVMValue[positional.size()];
    Arrays.setAll(args, i -> received(positional.get(i), false, "argument " + (i + 1)));
    Map<String, TVMValue> named = new LinkedHashMap<>();
    keywords.forEach(
        (name, value) -> named.put(name, received(value, false, "argument '" + name + "'")));
    return () -> {
      Object result;
      try {
        result = named.isEmpty() ? callback.invoke(args) : callback.invokeWithKeywords(args, named);
      } catch (Exception failure) {
        throw Failures.rethrow(failure);
      }
      TVMValue value = received(result, target == null || target.keepsHandle(), "result");
      try {
        return target == null ? value : API.convert(value, target);
      } catch (Mismatch mismatch) {
        value.release();
        throw mismatch.in("result");
      }
    };
  }

  private static TVMValue received(Object value, boolean owned, String place) {
    try {
      return API.holding(PlainValues.normalize(value, owned));
    } catch (Mismatch mismatch) {
      throw mismatch.in(place);
    }
  }
}
