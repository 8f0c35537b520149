package org.packcall.junit;

import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.packcall.TVMValue;

/** The calls that a function has had, from either language and any thread or worker. */
public final class Spy {
  /**
   * One call, in plain Java values such as {@code Long}, {@code String} and {@code NDArray}.
   *
   * @param args the positional arguments
   * @param kwargs the keyword arguments
   */
  public record Call(List<Object> args, Map<?, ?> kwargs) {}

  private final Queue<Call> calls = new ConcurrentLinkedQueue<>();

  Spy() {}

  /**
   * Lists the calls so far.
   *
   * @return a copy, in the order in which they began
   */
  public List<Call> calls() {
    return List.copyOf(calls);
  }

  /**
   * Lists the arguments so far.
   *
   * @return the positional arguments of each call
   */
  public List<List<Object>> args() {
    return calls.stream().map(Call::args).toList();
  }

  Object record(TVMValue... argsAndKwargs) {
    calls.add(new Call(argsAndKwargs[0].asList(), argsAndKwargs[1].asMap()));
    return null;
  }
}
