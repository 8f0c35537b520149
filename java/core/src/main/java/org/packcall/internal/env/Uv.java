package org.packcall.internal.env;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.packcall.PackedException;
import org.packcall.internal.util.Platform;

/** Finds the program uv, and through it a Python of a given version. */
final class Uv {
  private static final String REQUIREMENT = "uv>=0.9,<1";
  private static final String HOW_TO_GET =
      "Install uv, or give its path in the system property packcall.uv.";

  private Uv() {}

  /** If there is none, it is fetched with {@code python}, which may be null. */
  static Path find(Cache cache, Path python) throws IOException, InterruptedException {
    String chosen = Environments.setting("packcall.uv", "PACKCALL_UV");
    if (chosen != null) {
      if (!ChosenPython.isProgram(Path.of(chosen))) {
        throw new Command.Failure(
            "packcall.uv or PACKCALL_UV is " + chosen + ", which is no program. Give uv's path.");
      }
      return Path.of(chosen).toAbsolutePath();
    }
    String name = Platform.programFile("uv");
    Path[] places = {
      python == null ? null : python.resolveSibling(name),
      ChosenPython.searchPath(name),
      Path.of(System.getProperty("user.home"), ".local", "bin", name)
    };
    for (Path place : places) {
      if (place != null && ChosenPython.isProgram(place)) {
        return place;
      }
    }
    Path home = cache.get("uv", Cache.key(REQUIREMENT), folder -> fetch(python, folder));
    return Installer.pythonOf(home).resolveSibling(name);
  }

  // A venv of its own brings pip, which the base interpreter may lack.
  private static void fetch(Path python, Path target) throws IOException, InterruptedException {
    if (python == null) {
      throw new Command.Failure("there is no uv, and no Python to fetch it with. " + HOW_TO_GET);
    }
    String own = Installer.pythonOf(target).toString();
    for (List<String> command :
        List.of(
            List.of(python.toString(), "-I", "-m", "venv", target.toString()),
            List.of(own, "-I", "-m", "pip", "install", "--only-binary=uv", REQUIREMENT))) {
      Command.run(command, target, Map.of())
          .require("uv is not on PATH, and pip could not fetch it", HOW_TO_GET);
    }
  }

  /** The answer is kept for as long as that Python exists, so that a later start needs no uv. */
  static Path python(Cache cache, String version) throws IOException, InterruptedException {
    Cache.Maker ask = folder -> Files.writeString(folder.resolve("path"), ask(cache, version));
    Path note = cache.get("pythons", Cache.key(version), ask).resolve("path");
    if (!ChosenPython.isProgram(Path.of(Files.readString(note)))) {
      cache.forget("pythons", Cache.key(version));
      note = cache.get("pythons", Cache.key(version), ask).resolve("path");
    }
    return Path.of(Files.readString(note));
  }

  private static String ask(Cache cache, String version) throws IOException, InterruptedException {
    String uv = find(cache, anyPython()).toString();
    // Unasked, uv would take a free-threaded 3.14 too.
    String request = version.matches("3\\.1[0-3].*|.*t") ? version : version + "+gil";
    List<String> find = List.of(uv, "python", "find", "--system", "--no-project", request);
    Command found = Command.run(find, null, Map.of());
    if (found.status() != 0) {
      System.getLogger("org.packcall")
          .log(System.Logger.Level.INFO, "Installing Python " + version);
      Command.run(List.of(uv, "python", "install", "--no-bin", version), null, Map.of())
          .require(
              "uv finds no Python " + version + " on PATH, and could not install it",
              "Install it and put it on PATH, or set UV_PYTHON_INSTALL_MIRROR to a mirror that can"
                  + " be reached.");
      found = Command.run(find, null, Map.of());
    }
    return found.require("uv finds no Python " + version, "Put it on PATH.").strip();
  }

  private static Path anyPython() {
    try {
      return ChosenPython.locate(null);
    } catch (PackedException none) {
      return null;
    }
  }
}
