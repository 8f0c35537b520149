package org.packcall;

import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.packcall.internal.core.Logs;
import org.packcall.internal.core.Scope;
import org.packcall.internal.embed.InProcess;
import org.packcall.internal.env.Environments;
import org.packcall.internal.env.Installation;
import org.packcall.internal.gateway.Entrances;
import org.packcall.internal.pool.PoolOptions;
import org.packcall.internal.pool.WorkerPool;
import org.packcall.internal.pool.local.LocalLauncher;
import org.packcall.internal.util.Platform;

/** The settings that {@link Python.Builder} has checked, and the starting of a Python by them. */
final class Startup {
  final List<Path> paths = new ArrayList<>();
  final List<String> resources = new ArrayList<>();
  final List<Object> requirements = new ArrayList<>();
  final List<IntFunction<Map<String, String>>> variables = new ArrayList<>();
  Supplier<? extends Map<String, String>> context;
  Path executable;
  String pythonVersion;
  Path directory;
  ClassLoader loader;
  int workers;
  int spares;
  int threads;
  int callsPerWorker = 1;
  int maxQueue = 1024;
  long recycleAfterCalls;
  long recycleAfterBytes;
  long timeoutNanos;
  long graceNanos = TimeUnit.MILLISECONDS.toNanos(200);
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
    if (executable != null && pythonVersion != null) {
      throw new IllegalStateException(
          "executable and pythonVersion each choose a Python; keep one");
    }
    ClassLoader given = loader != null ? loader : Thread.currentThread().getContextClassLoader();
    ClassLoader application = given != null ? given : Python.class.getClassLoader();
    Python python = new Python(openScope(application));
    DefaultPython.opened(python);
    try {
      configure(python, application);
    } catch (RuntimeException | Error failure) {
      python.close();
      throw failure;
    }
    python.scope.context = context;
    return python;
  }

  Scope openScope(ClassLoader application) {
    Path chosen =
        requirements.isEmpty() && pythonVersion == null
            ? executable
            : Environments.build(requirements, executable, pythonVersion);
    if (recycleAfterBytes != 0) {
      Platform.residentBytes(); // refuses where it cannot be measured
    }
    if (workers > 0) {
      List<Map<String, String>> places = variablesByPlace();
      Installation python = Installation.find(chosen, places.get(0));
      return WorkerPool.start(
          new LocalLauncher(python, directory, threads, workers),
          new PoolOptions(
              places,
              spares,
              callsPerWorker,
              maxQueue,
              recycleAfterCalls,
              recycleAfterBytes,
              timeoutNanos,
              graceNanos,
              startTimeoutNanos));
    }
    Scope spawner = chosen == null ? Entrances.openSpawner(timeoutNanos) : null;
    return spawner != null ? spawner : InProcess.open(chosen, timeoutNanos, application);
  }

  private List<Map<String, String>> variablesByPlace() {
    List<Map<String, String>> places = new ArrayList<>();
    for (int index = 0; index < workers; index++) {
      Map<String, String> merged = new HashMap<>();
      for (IntFunction<Map<String, String>> source : variables) {
        Map<String, String> given = source.apply(index);
        if (given == null) {
          throw new IllegalArgumentException(
              "env gave null for worker " + index + "; give Map.of() for no variables");
        }
        given.forEach(Startup::checkVariable);
        merged.putAll(given);
      }
      places.add(merged);
    }
    return places;
  }

  static void checkVariable(String name, String value) {
    if (name == null || name.isEmpty() || name.contains("=") || name.contains("\0")) {
      throw new IllegalArgumentException(
          "env: '" + name + "' cannot name a variable; give the name alone, with no = or NUL");
    }
    if (value == null || value.contains("\0")) {
      throw new IllegalArgumentException("env: give " + name + " a value, with no NUL in it");
    }
    if (!Platform.FILE_NAMES.newEncoder().canEncode(name + value)) {
      throw new IllegalArgumentException(
          "env: this JVM cannot pass on the letters in " + name + "; run it with LC_ALL=C.UTF-8");
    }
  }

  /** A class loader gives nothing from a package that a module has not opened. */
  private static void checkOpen(String folder) {
    for (java.lang.Module module : ModuleLayer.boot().modules()) {
      if (module.getPackages().contains(folder) && !module.isOpen(folder)) {
        throw new IllegalStateException(
            "resources: %s hides the folder; add 'opens %s;' to its module-info.java"
                .formatted(module, folder));
      }
    }
  }

  private void configure(Python python, ClassLoader application) {
    long owner = python.scope.id;
    for (Path path : paths) {
      python.setUp(null, "add_path", owner, path.toString());
    }
    for (String folder : resources) {
      checkOpen(folder.replace('/', '.'));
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
