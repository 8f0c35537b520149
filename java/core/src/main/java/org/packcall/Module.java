package org.packcall;

import java.nio.file.Path;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;

/** A collection of functions: a Python module, or a compiled library. */
public final class Module extends TVMValue {
  private final String name;

  Module(Scope scope, Counted target, String name, boolean owned) {
    super(null);
    this.name = name;
    claim = new Claim(this, scope, target, owned, "the module", name);
  }

  @Override
  Module withTarget(Counted target, boolean owned) {
    return new Module(claim.scope, target, name, owned);
  }

  /**
   * Loads a library compiled for tvm-ffi into the default interpreter. It needs the tvm extra.
   *
   * @param path the shared library
   * @return an owned handle
   */
  public static Module load(String path) {
    return load(Path.of(path));
  }

  /**
   * Loads a library compiled for tvm-ffi into the default interpreter.
   *
   * @param path the shared library
   * @return an owned handle
   */
  public static Module load(Path path) {
    return DefaultPython.current().loadModule(path);
  }

  /**
   * Finds a function, a class or anything else that can be called.
   *
   * @param function its name, which may be dotted
   * @return a resident function, which outlives this handle
   * @throws IllegalArgumentException with similar names, if there is none
   */
  public Function getFunction(String function) {
    return Python.functionIn(this, function);
  }

  /** {@return the function named {@code main}} */
  public Function entryFunc() {
    return getFunction("main");
  }

  /**
   * Reads an attribute.
   *
   * @param attribute its name
   * @return its value, which is owned
   */
  public TVMValue get(String attribute) {
    return claim.scope.timed("get_member", this, attribute);
  }

  @Override
  public boolean equals(Object other) {
    if (!(other instanceof Module that) || !name.equals(that.name)) {
      return false;
    }
    for (Remote mine : claim.target.remotes()) {
      for (Remote theirs : that.claim.target.remotes()) {
        if (mine.peer == theirs.peer) {
          return mine.id == theirs.id;
        }
      }
    }
    // Each worker of a pool has its own copy of a module.
    return claim.scope.transport == that.claim.scope.transport;
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }

  @Override
  public String toString() {
    return "Module(" + name + (claim.released ? ", released)" : ")");
  }
}
