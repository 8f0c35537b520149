package org.packcall;

import java.time.Duration;
import java.util.Collections;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.packcall.internal.bind.Invocation;
import org.packcall.internal.convert.JavaType;

/** The arguments of one call, from {@link Function#args}. It is for use by one thread. */
public final class Args {
  private static final int MAX_KEYWORDS = 0xffff;

  private final Invocation call;

  Args(Function function) {
    call = new Invocation(function);
  }

  /**
   * Adds a positional argument.
   *
   * @param value any value of the conversion table, or null
   * @return this
   */
  public Args push(Object value) {
    call.positional.add(value);
    return this;
  }

  Args pushAll(Object[] values) {
    Collections.addAll(call.positional, values);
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
    if (call.keywords.containsKey(Objects.requireNonNull(name, "name"))) {
      throw new IllegalArgumentException("the keyword '" + name + "' is given twice");
    }
    if (call.keywords.size() == MAX_KEYWORDS) {
      throw new IllegalArgumentException("too many keyword arguments; pass a Map instead");
    }
    call.keywords.put(name, value);
    return this;
  }

  /**
   * Sets this call's deadline.
   *
   * @param timeout how long it may take before it throws {@link CallTimeoutException}
   * @return this
   */
  public Args timeout(Duration timeout) {
    call.function = call.function.withTimeout(timeout);
    return this;
  }

  /** {@return the result of the call, which is owned} */
  public TVMValue invoke() {
    return (TVMValue) call.invoke(null);
  }

  /** {@return the result, as {@link Function#callAsync} gives it} */
  @SuppressWarnings("unchecked")
  public CompletableFuture<TVMValue> invokeAsync() {
    return (CompletableFuture<TVMValue>) (CompletableFuture<?>) call.invokeAsync(null);
  }

  /** {@return the items, as {@link Function#stream} gives them} */
  @SuppressWarnings("unchecked")
  public Stream<TVMValue> stream() {
    return (Stream<TVMValue>) (Stream<?>) call.stream(JavaType.of(TVMValue.class));
  }
}
