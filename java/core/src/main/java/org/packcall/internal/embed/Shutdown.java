package org.packcall.internal.embed;

import java.util.concurrent.TimeUnit;
import org.packcall.Function;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Scope;

/** Lets each runtime finish its work when the other ends the process, within a deadline. */
final class Shutdown {
  private static final String INSTALLED = "packcall.exitHook";
  // Longer than java_host.py waits for Python's threads, which leaves time for atexit.
  private static final long DEADLINE_MILLIS = 10_000;

  private static volatile boolean pythonExitsFirst;
  private static volatile boolean javaExitsFirst;
  private static volatile Thread interruptedByCtrlC;

  private Shutdown() {}

  /** Runs Python's exit handlers when the JVM exits: after Java's hooks, which may need Python. */
  static void install(Scope root) {
    if (System.getProperties().putIfAbsent(INSTALLED, "true") != null) {
      return; // by another class loader
    }
    Runnable hook = new ExitHook(root);
    if (JdkInternals.runAfterHooks(hook)) {
      return;
    }
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(hook, "packcall-exit-hook"));
    } catch (IllegalStateException alreadyExiting) {
      // Python was first started by a shutdown hook. Calls work; its exit handlers do not run.
      Native.noteJvmExit();
    }
  }

  // Not a lambda, as installing it is part of every start.
  private record ExitHook(Scope root) implements Runnable {
    @Override
    public void run() {
      Native.noteJvmExit();
      if (pythonExitsFirst) {
        return;
      }
      if (pythonOutlivesJvm()) {
        JPypeSupport.announceShutdown();
        return;
      }
      javaExitsFirst = true;
      runWithinDeadline("Python's exit handlers", () -> Call.named(root, "exit", 0).finishValue());
    }
  }

  /** Whether this is jpype.shutdownJVM(), and not System.exit. */
  private static boolean pythonOutlivesJvm() {
    return "python".equals(System.getProperty("packcall.host")) && JdkInternals.isDestroyingJvm();
  }

  /** Runs Java's hooks as Python exits. Returns false if it is Java that is ending the process. */
  static boolean runHooksForPython() {
    if (javaExitsFirst) {
      return false;
    }
    pythonExitsFirst = true;

    runWithinDeadline(
        "Java's shutdown hooks",
        () -> {
          if (!JdkInternals.runHooks()) {
            System.err.println("packcall: this JVM's shutdown hooks cannot be run from Python");
          }
        });
    System.out.flush();
    System.err.flush();
    return true;
  }

  // Reports to stderr, since logging has been shut down by now.
  private static void runWithinDeadline(String what, Runnable work) {
    Thread thread = new Thread(null, work, "packcall-exit", 8 << 20);
    thread.setDaemon(true);
    thread.start();
    long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(DEADLINE_MILLIS);
    for (long left; thread.isAlive() && (left = end - System.nanoTime()) > 0; ) {
      try {
        TimeUnit.NANOSECONDS.timedJoin(thread, left);
      } catch (InterruptedException tooLate) {
        // The exit goes on, whoever interrupts it.
      }
    }
    if (thread.isAlive()) {
      System.err.println(
          "packcall: " + what + " did not finish in " + DEADLINE_MILLIS / 1000 + " s; exiting");
    }
  }

  /** Gives Python's signal watcher a way to end the Java call that its main thread is in. */
  static Function.Callback interrupterOfThisThread() {
    Thread thread = Thread.currentThread();
    return args -> {
      if (thread.getStackTrace().length > 0) { // outside Java, a thread has no frames
        thread.interrupt();
        interruptedByCtrlC = thread;
      }
      return null;
    };
  }

  /** Keeps an interrupt that the call it was meant for did not consume from ending a later one. */
  static void forgetCtrlC() {
    Thread interrupted = interruptedByCtrlC;
    if (interrupted != null && interrupted == Thread.currentThread()) {
      interruptedByCtrlC = null;
      Thread.interrupted();
    }
  }
}
