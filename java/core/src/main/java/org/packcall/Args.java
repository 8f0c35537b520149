package org.packcall;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The arguments of one call, from {@link Function#args}. It is for use by one thread. */
public final class Args {
  private static final int MAX_KEYWORDS = 0xffff;

  private final List<Object> positional = new ArrayList<>();
  private final Map<String, Object> keywords = new LinkedHashMap<>();
  private Function function;

  Args(Function function) {
    this.function = function;
  }

  /**
   * Adds a positional argument.
   *
   * @param value any value of the conversion table, or null
   * @return this
   */
  public Args push(Object value) {
    positional.add(value);
    return this;
  }

  Args pushAll(Object[] values) {
    Collections.addAll(positional, values);
    return this;
  }

  /**
   * Adds a keyword argument.
   *
   * @param name the parameter's name in Python
   * @param value any value of the conversion table, or null
   * @return this
   */
  public Args kwarg(String name, Object value) {
    if (keywords.containsKey(Objects.requireNonNull(name, "name"))) {
      throw new IllegalArgumentException("the keyword '" + name + "' is given twice");
    }
    if (keywords.size() == MAX_KEYWORDS) {
      throw new IllegalArgumentException("too many keyword arguments; pass a Map instead");
    }
    keywords.put(name, value);
    return this;
  }

  /**
   * Sets this call's deadline.
   *
   * @param timeout how long it may take before it throws {@link CallTimeoutException}
   * @return this
   */
  public Args timeout(Duration timeout) {
    function = function.withTimeout(timeout);
    return this;
  }

  /** {@return the result of the call, which is owned} */
  public TVMValue invoke() {
    return (TVMValue) invoke(null);
  }

  /** {@return the result, as {@link Function#callAsync} gives it} */
  @SuppressWarnings("unchecked")
  public CompletableFuture<TVMValue> invokeAsync() {
    return (CompletableFuture<TVMValue>) (CompletableFuture<?>) invokeAsync(null);
  }

  /** {@return the items, as {@link Function#stream} gives them} */
  @SuppressWarnings("unchecked")
  public Stream<TVMValue> stream() {
    return (Stream<TVMValue>) (Stream<?>) stream(Coercions.of(TVMValue.class));
  }

  Object invoke(Coercion target) {
    if (!function.isLocal()) {
      return begin(target).finish(target);
    }
    Supplier<Object> work = localCall(target);
    return function.timeoutNanos == 0
        ? work.get()
        : Task.start(Threads::background, work, () -> {}).await(function.timeoutNanos);
  }

  CompletableFuture<Object> invokeAsync(Coercion target) {
    return function.isLocal()
        ? Task.start(Threads::background, localCall(target), () -> {})
        : begin(target).finishAsync(target);
  }

  Stream<Object> stream(Coercion item) {
    try (TVMValue source = invoke()) {
      return Cursor.over(source.plain(), item, function.timeoutNanos, true);
    } catch (Mismatch mismatch) {
      throw mismatch.in("result");
    }
  }

  private Call begin(Coercion target) {
    Call call = Call.to(function, Coercion.flagsFor(target)).putAll(positional.toArray());
    keywords.forEach(call::putKeyword);
    return call;
  }

  /** A Java function called from Java sees what it would if Python had called it. */
  private Supplier<Object> localCall(Coercion target) {
    Function.Callback callback = function.callback();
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
        throw Errors.rethrow(failure);
      }
      TVMValue value = received(result, target == null || target.keepsHandle(), "result");
      try {
        return target == null ? value : value.convert(target);
      } catch (Mismatch mismatch) {
        value.release();
        throw mismatch.in("result");
      }
    };
  }

  private static TVMValue received(Object value, boolean owned, String place) {
    try {
      return TVMValue.holding(PlainValues.normalize(value, owned));
    } catch (Mismatch mismatch) {
      throw mismatch.in(place);
    }
  }
}
