package org.packcall;

import static org.junit.platform.engine.discovery.ClassNameFilter.includeClassNamePatterns;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectPackage;

import java.io.PrintWriter;
import java.util.concurrent.CompletableFuture;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** The Python that the conformance suite runs against, and the suite's launcher outside Gradle. */
public final class Hosts {
  private static Python python;

  private Hosts() {}

  static boolean isWorkers() {
    return "workers".equals(System.getProperty("packcall.host"));
  }

  /** Whether Python is in another process: a worker, or the one that has spawned this JVM. */
  static boolean isApart() {
    return isWorkers() || "spawned".equals(System.getProperty("packcall.host"));
  }

  /** There, an object that another thread lets go of waits for its maker, or for a collection. */
  static boolean isFreeThreaded() {
    return python()
        .eval("bool(__import__('sysconfig').get_config_var('Py_GIL_DISABLED'))")
        .asBoolean();
  }

  /** One worker, so that re-entrant calls are shown not to need a second. */
  static Python.Builder builder() {
    return isWorkers() ? Python.builder().workers(1) : Python.builder();
  }

  /** Shared by all tests, and the default registry. */
  static synchronized Python python() {
    if (python == null) {
      python = builder().start();
    }
    python.makeDefault();
    return python;
  }

  /** {@return whether there were tests, and all passed} */
  public static boolean runConformance() {
    Thread.currentThread().setContextClassLoader(Hosts.class.getClassLoader());
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(selectPackage("org.packcall"))
                .filters(
                    includeClassNamePatterns(System.getProperty("packcall.tests", ".*Conformance")))
                .build(),
            listener);
    TestExecutionSummary summary = listener.getSummary();
    summary.printFailuresTo(new PrintWriter(System.out, true), 12);
    System.out.printf(
        "conformance: %d passed, %d failed, %d skipped%n",
        summary.getTestsSucceededCount(),
        summary.getTotalFailureCount(),
        summary.getTestsSkippedCount() + summary.getTestsAbortedCount());
    return summary.getTestsSucceededCount() > 0 && summary.getTotalFailureCount() == 0;
  }

  /** {@return the same from a thread of Java's own, as a service's calls are} */
  public static boolean runApart() {
    return CompletableFuture.supplyAsync(Hosts::runConformance, work -> new Thread(work).start())
        .join();
  }

  /**
   * Runs the suite, and exits with its outcome.
   *
   * @param args none
   */
  public static void main(String[] args) {
    System.exit(runConformance() ? 0 : 1);
  }
}
