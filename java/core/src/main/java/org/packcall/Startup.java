package org.packcall;

import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.packcall.internal.core.Logs;
import org.packcall.internal.core.Scope;
import org.packcall.internal.embed.InProcess;
import org.packcall.internal.env.Environments;
import org.packcall.internal.env.Installation;
import org.packcall.internal.pool.PoolOptions;
import org.packcall.internal.pool.WorkerPool;
import org.packcall.internal.pool.local.LocalLauncher;
import org.packcall.internal.util.Platform;

/** The settings that {@link Python.Builder} has checked, and the starting of a Python by them. */
final class Startup {
  final List<Path> paths = new ArrayList<>();
  final List<String> resources = new ArrayList<>();
  final List<Path> requirements = new ArrayList<>();
  Path executable;
  ClassLoader loader;
  int workers;
  int callsPerWorker = 1;
  int maxQueue = 1024;
  long recycleAfterCalls;
  long recycleAfterBytes;
  long timeoutNanos;
  long startTimeoutNanos = TimeUnit.MINUTES.toNanos(5);
  boolean routeLogging;
  boolean routeOutput;

  /** The last option given that only a pool has. */
  String poolOption;

  Python run() {
    Platform.requireSupported();
    if (workers == 0 && poolOption != null) {
      throw new IllegalStateException(
          poolOption + " applies only to worker processes; add workers(n)");
    }
    ClassLoader context = loader != null ? loader : Thread.currentThread().getContextClassLoader();
    ClassLoader application = context != null ? context : Python.class.getClassLoader();
    Python python = new Python(openScope(application));
    DefaultPython.opened(python);
    try {
      configure(python, application);
    } catch (RuntimeException | Error failure) {
      python.close();
      throw failure;
    }
    return python;
  }

  private Scope openScope(ClassLoader application) {
    Path chosen =
        requirements.isEmpty() ? executable : Environments.build(requirements, executable);
    if (recycleAfterBytes != 0) {
      Platform.residentBytes(); // refuses where it cannot be measured
    }
    if (workers > 0) {
      return WorkerPool.start(
          new LocalLauncher(Installation.find(chosen)),
          new PoolOptions(
              workers,
              callsPerWorker,
              maxQueue,
              recycleAfterCalls,
              recycleAfterBytes,
              timeoutNanos,
              startTimeoutNanos));
    }
    return InProcess.open(chosen, timeoutNanos, application);
  }

  private void configure(Python python, ClassLoader application) {
    long owner = python.scope.id;
    for (Path path : paths) {
      python.setUp(null, "add_path", owner, path.toString());
    }
    for (String folder : resources) {
      Function.Callback read =
          args -> {
            try (InputStream resource = application.getResourceAsStream(args[0].asString())) {
              return resource == null ? null : resource.readAllBytes();
            }
          };
      python.setUp(null, "add_resources", owner, folder, read);
    }
    if (routeLogging) {
      python.setUp(null, "route_logging", owner, new Logs(), Logs.lowestLevel());
    }
    if (routeOutput) {
      python.setUp(null, "route_output", owner, new Logs());
    }
  }
}
