package org.packcall.internal.core;

import java.util.List;
import org.packcall.Function;
import org.packcall.Health;
import org.packcall.NDArray;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.internal.util.Lanes;

/**
 * What depends on how many interpreters stand behind a {@link Transport}. A transport to a single
 * one takes {@link OneInterpreter}, and implements nothing of this.
 */
public interface Interpreters {
  /** Where asynchronous calls run. They are cancelled by an interrupt. */
  Lanes lanes();

  /** Runs a built-in in every interpreter, including those that start later. */
  TVMValue setUp(Scope scope, SetupStep step);

  /**
   * Calls a built-in, and gives a handle that works in every interpreter, where the call is made
   * again: when first needed there, or if {@code eager}, as part of set-up.
   */
  TVMValue shared(Scope scope, boolean eager, String builtin, Object... args);

  /** Says that one eager {@link #shared} handle takes the place of another. */
  default void succeed(TVMValue earlier, TVMValue later) {}

  /**
   * What {@code combine} makes of a list of a quick function's results, one from each interpreter
   * that answers promptly. All are plain values.
   */
  Object askEach(Scope scope, Function function, Object argument, Function combine);

  /** A tensor of zeros that Python can use with no copy. */
  NDArray empty(Scope scope, long[] shape, TVMType type);

  /** The owner of what Python passes to callbacks. */
  Scope callbackScope();

  /** Owned handles that Python holds, in the interpreters that answer promptly. */
  List<String> pythonHandleSites();

  void reload();

  Health health(Scope scope);
}
