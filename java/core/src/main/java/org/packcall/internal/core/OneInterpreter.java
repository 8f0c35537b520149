package org.packcall.internal.core;

import static org.packcall.internal.Access.API;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.packcall.Function;
import org.packcall.Health;
import org.packcall.NDArray;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.internal.util.Lanes;

/** A single interpreter, in which set-up is a call like any other. */
public class OneInterpreter implements Interpreters {
  private static final Lanes ASYNC_CALLS = new Lanes(256);

  /** For the library's own calls. It lasts as long as the interpreter is within reach. */
  public final Scope root;

  @SuppressWarnings("this-escape") // the scope only keeps the reference
  public OneInterpreter(Transport transport) {
    root = new Scope(transport, this, 0);
  }

  @Override
  public Lanes lanes() {
    return ASYNC_CALLS;
  }

  @Override
  public TVMValue setUp(Scope scope, SetupStep step) {
    return Call.forUser(scope, step.builtin(), step.timeoutNanos(), step.args()).finishValue();
  }

  @Override
  public TVMValue shared(Scope scope, boolean eager, String builtin, Object... args) {
    return scope.builtin(builtin, args);
  }

  @Override
  public Object askEach(Scope scope, Function function, Object argument, Function combine) {
    try (TVMValue answer = scope.timed("call", function, argument);
        TVMValue all = scope.timed("call", combine, Collections.singletonList(answer))) {
      return API.plain(all);
    }
  }

  @Override
  public NDArray empty(Scope scope, long[] shape, TVMType type) {
    return scope
        .builtin("empty", Arrays.stream(shape).boxed().toList(), type.toString())
        .asNDArray();
  }

  @Override
  public Scope callbackScope() {
    return root;
  }

  @Override
  public List<String> pythonHandleSites() {
    return root.builtin("live_handle_sites").asList().stream().map(String.class::cast).toList();
  }

  @Override
  public void reload() {
    throw new UnsupportedOperationException(
        "only workers can be reloaded; start Python with workers(n)");
  }

  @Override
  public Health health(Scope scope) {
    boolean ready = !scope.isClosed() && scope.transport.isAnswering();
    return API.health(true, ready, 0, List.of(), 0, new PoolCounts(0, 0, 0, 0, 0), null);
  }
}
