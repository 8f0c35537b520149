package org.packcall.internal.env;

import java.io.IOException;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.packcall.internal.Failures;

/** Builds and caches the Python environments that {@code Python.Builder.requirements} asks for. */
public final class Environments {
  private Environments() {}

  /**
   * Returns the folder of a virtual environment that holds the requirements and packcall. It is
   * built on the first call and reused until its inputs change. Safe from any thread or process.
   *
   * @param given requirements files, or one lock file, each a Path or a URL
   * @param versionOrNull the Python version to build on, in place of an interpreter
   * @param baseInterpreterOrNull the interpreter to build on, or null to look for one as usual
   * @throws IllegalArgumentException if a file is missing, or the files do not go together
   * @throws org.packcall.PackedException if the environment cannot be built
   */
  public static Path build(List<Object> given, Path baseInterpreterOrNull, String versionOrNull) {
    Cache cache = Cache.ofUser();
    Object purpose = given.isEmpty() ? "Python " + versionOrNull : given;
    String failed = "The Python environment for " + purpose + " could not be built: ";
    try {
      List<Path> requirements = new ArrayList<>();
      for (Object each : given) {
        requirements.add(each instanceof URL url ? ResourceFiles.copy(url, cache) : (Path) each);
      }
      Requirements wanted = Requirements.read(requirements);
      BasePython base =
          BasePython.probe(
              versionOrNull == null ? baseInterpreterOrNull : Uv.python(cache, versionOrNull));
      OwnPackage packcall = OwnPackage.find(base);
      String key = Cache.key(base.identity(), packcall.fingerprint(), wanted.fingerprint());
      return cache.get(
          "environments",
          key,
          folder -> {
            System.getLogger("org.packcall")
                .log(
                    System.Logger.Level.INFO,
                    "Building a Python environment for " + purpose + " in " + folder);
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
