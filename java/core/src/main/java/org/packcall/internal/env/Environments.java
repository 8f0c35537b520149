package org.packcall.internal.env;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.packcall.internal.Failures;

/** Builds and caches the Python environments that {@code Python.Builder.requirements} asks for. */
public final class Environments {
  private Environments() {}

  /**
   * Returns the folder of a virtual environment that holds the requirements and packcall. It is
   * built on the first call and reused until its inputs change. Safe from any thread or process.
   *
   * @param requirements requirements files, or one lock file
   * @param baseInterpreterOrNull the interpreter to build on, or null to look for one as usual
   * @throws IllegalArgumentException if a file is missing, or the files do not go together
   * @throws org.packcall.PackedException if the environment cannot be built
   */
  public static Path build(List<Path> requirements, Path baseInterpreterOrNull) {
    Cache cache = Cache.ofUser();
    String failed = "The Python environment for " + requirements + " could not be built: ";
    try {
      Requirements wanted = Requirements.read(requirements);
      BasePython base = BasePython.probe(baseInterpreterOrNull);
      OwnPackage packcall = OwnPackage.find(base);
      String key = Cache.key(base.identity(), packcall.fingerprint(), wanted.fingerprint());
      return cache.get(
          "environments",
          key,
          folder -> {
            System.getLogger("org.packcall")
                .log(
                    System.Logger.Level.INFO,
                    "Building a Python environment for " + requirements + " in " + folder);
            new Installer(cache, base, wanted, folder).install(packcall);
          });
    } catch (Command.Failure e) {
      throw Failures.packed(failed + e.getMessage(), e);
    } catch (IOException e) {
      throw Failures.packed(
          failed
              + e
              + "\nEnvironments are kept in "
              + cache.root()
              + "; the system property packcall.cache or PACKCALL_CACHE names another folder.",
          e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Failures.packed(failed + "the thread was interrupted.", e);
    }
  }

  /** Reads a system property, else an environment variable; null if both are unset or blank. */
  static String setting(String property, String variable) {
    String value = System.getProperty(property, System.getenv(variable));
    return value == null || value.isBlank() ? null : value;
  }
}
