package org.packcall;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.function.Executable;

/** Assertions that the conformance tests share. */
final class Checks {
  private Checks() {}

  /** A function from Python source, which needs no release. */
  static Function lambda(String source) {
    return Hosts.python().eval(source).asFunction().unowned(source, false);
  }

  static <T extends Throwable> T fails(Class<T> type, Executable action, String... mentions) {
    T thrown = assertThrows(type, action);
    for (String mention : mentions) {
      assertTrue(thrown.getMessage().contains(mention), () -> thrown + " lacks " + mention);
    }
    return thrown;
  }

  static void eventually(BooleanSupplier condition) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
    while (!condition.getAsBoolean()) {
      assertTrue(System.nanoTime() < deadline, "the condition never came true");
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
    }
  }
}
