package org.packcall.internal.embed;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.packcall.internal.util.Platform;

/**
 * All that uses private parts of the JDK. Their classes are named here, and their members in
 * jdk_internals.cpp. Each method gives false, null or nothing where its part is missing.
 */
final class JdkInternals {
  private static final String SHUTDOWN = "java.lang.Shutdown";
  private static final String APPLICATION_HOOKS = "java.lang.ApplicationShutdownHooks";
  // The JDK's own exit steps are in slots 0 to 2; the application's hooks are slot 1.
  private static final int FIRST_FREE_SLOT = 3;
  private static final int SLOTS = 10;

  private JdkInternals() {}

  static boolean appendToClassPath(String jar) {
    return Native.appendToClassPath(jar);
  }

  static boolean appendToBootPath(String jar) {
    return Native.appendToBootPath(jar.getBytes(Platform.JVM_FILE_NAMES));
  }

  /** Has the JVM run {@code work} as it exits, once the application's hooks have ended. */
  static boolean runAfterHooks(Runnable work) {
    Class<?> shutdown = find(SHUTDOWN);
    for (int slot = FIRST_FREE_SLOT; shutdown != null && slot < SLOTS; slot++) {
      if (Native.addLateHook(shutdown, slot, work)) {
        return true;
      }
    }
    return false;
  }

  /** Runs the shutdown hooks, and leaves the JVM running. */
  static boolean runHooks() {
    Class<?> shutdown = find(SHUTDOWN);
    return shutdown != null && Native.runShutdownHooks(shutdown);
  }

  /** Whether this thread runs the hooks for DestroyJavaVM, and not for System.exit or a signal. */
  static boolean isDestroyingJvm() {
    return Arrays.stream(new Throwable().getStackTrace())
        .anyMatch(
            frame ->
                frame.getClassName().equals(SHUTDOWN) && frame.getMethodName().equals("shutdown"));
  }

  /** No hook starts meanwhile, so one that {@code work} adds and removes again never runs. */
  static void holdingHooks(Runnable work) {
    Class<?> holder = find(APPLICATION_HOOKS);
    synchronized (holder != null ? holder : work) {
      work.run();
    }
  }

  /** The hooks that were added through Runtime. */
  static List<Thread> hooks() {
    Class<?> holder = find(APPLICATION_HOOKS);
    List<Thread> hooks = new ArrayList<>();
    if (holder != null) {
      synchronized (holder) {
        if (Native.hookTable(holder) instanceof Map<?, ?> table) {
          table.keySet().forEach(hook -> hooks.add((Thread) hook));
        }
      }
    }
    return hooks;
  }

  /** The Runnable that the thread was made with. */
  static Object taskOf(Thread thread) {
    return Native.taskOf(thread);
  }

  private static Class<?> find(String name) {
    try {
      return Class.forName(name);
    } catch (ClassNotFoundException absent) {
      return null;
    }
  }
}
