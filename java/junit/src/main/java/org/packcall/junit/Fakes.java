package org.packcall.junit;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.packcall.Function;
import org.packcall.Python;

/**
 * Replaces registered functions for both languages, until the test ends. A handle that was looked
 * up earlier may keep calling the original.
 */
public final class Fakes {
  private static final AtomicLong SERIAL = new AtomicLong();

  private final Python python;

  Fakes(Python python) {
    this.python = python;
  }

  /**
   * Records the calls of a function, which still does the work.
   *
   * @param name its name in the registry
   * @return the record of its calls
   * @throws IllegalArgumentException if there is no such function
   */
  public Spy spy(String name) {
    python.require(name);
    return install(name, null);
  }

  /**
   * Registers a stand-in, whether or not the name is taken, and records its calls.
   *
   * @param name the name to register
   * @param function what to call instead
   * @return the record of its calls
   */
  public Spy fake(String name, Function.Callback function) {
    return install(name, Objects.requireNonNull(function, "give the function to call instead"));
  }

  private Spy install(String name, Function.Callback fake) {
    String prefix = "packcall_junit." + SERIAL.incrementAndGet();
    Spy spy = new Spy();
    Function.Callback recorder = spy::record;
    python.register(prefix + ".recorder", recorder);
    if (fake != null) {
      python.register(prefix + ".fake", fake);
    }
    PythonHalf.everywhere(python, "record", name, prefix + ".recorder", prefix + ".fake");
    return spy;
  }
}
