import java.util.Objects;

/** Assertions for programs that run without a test framework. */
final class Checks {
  interface Action {
    void run() throws Exception;
  }

  static void equal(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + ", got " + actual);
    }
  }

  static void that(boolean condition, Object detail) {
    if (!condition) {
      throw new AssertionError(detail);
    }
  }

  static <T extends Throwable> T thrown(Class<T> type, Action action) {
    try {
      action.run();
    } catch (Throwable failure) {
      if (!type.isInstance(failure)) {
        throw new AssertionError("expected " + type.getName(), failure);
      }
      return type.cast(failure);
    }
    throw new AssertionError("expected " + type.getName());
  }

  /** Runs the named static methods of a class, and prints "ok" and the name after each. */
  static void run(Class<?> scenarios, String... names) throws Exception {
    for (String name : names) {
      scenarios.getDeclaredMethod(name).invoke(null);
      System.out.println("ok " + name);
    }
  }

  /** Runs an action on so many threads at once, and passes on the first failure. */
  static void onThreads(int count, long stackBytes, Action action) throws Exception {
    Thread[] threads = new Thread[count];
    Throwable[] failures = new Throwable[1];
    for (int i = 0; i < count; i++) {
      Runnable work =
          () -> {
            try {
              action.run();
            } catch (Throwable failure) {
              failures[0] = failure;
            }
          };
      threads[i] = new Thread(null, work, "check-" + i, stackBytes);
      threads[i].start();
    }
    for (Thread thread : threads) {
      thread.join();
    }
    if (failures[0] != null) {
      throw new AssertionError(failures[0]);
    }
  }
}
