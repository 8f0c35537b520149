package org.packcall.internal.env;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import org.packcall.internal.Failures;
import org.packcall.internal.util.Platform;

/**
 * Chooses the Python executable. The first setting that is present decides, even if it is wrong.
 */
public record ChosenPython(Path executable, String origin) {
  private static final String[] VARIABLES = {"PACKCALL_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"};

  static final String HOW_TO_CHOOSE =
      "Choose an interpreter, or a venv or conda folder, with Python.builder().executable(..),"
          + " -Dpackcall.python=PATH or PACKCALL_PYTHON.";

  static final String NEEDS_UTF8 =
      "Java cannot name a file with such letters in this locale; set LC_ALL=C.UTF-8.";

  /** The executable alone, which need not have packcall installed. */
  public static Path locate(Path chosenOrNull) {
    return choose(chosenOrNull).executable;
  }

  static ChosenPython choose(Path chosenOrNull) {
    if (chosenOrNull != null) {
      return at(chosenOrNull, "executable(..)");
    }
    String property = System.getProperty("packcall.python", "");
    if (!property.isBlank()) {
      return named(property, "the system property packcall.python");
    }
    for (String variable : VARIABLES) {
      String value = System.getenv(variable);
      if (value != null && !value.isBlank()) {
        return named(value, variable);
      }
    }
    if (Files.isDirectory(Path.of(".venv"))) {
      return at(Path.of(".venv"), "./.venv");
    }
    Path onPath = searchPath(Platform.PYTHON_COMMAND);
    if (onPath == null) {
      throw Failures.packed(
          "no Python was found; tried the system property packcall.python, PACKCALL_PYTHON,"
              + " VIRTUAL_ENV, CONDA_PREFIX, ./.venv and "
              + Platform.PYTHON_COMMAND
              + " on PATH. "
              + HOW_TO_CHOOSE);
    }
    return new ChosenPython(onPath, Platform.PYTHON_COMMAND + " on PATH");
  }

  private static ChosenPython named(String setting, String origin) {
    try {
      return at(Path.of(setting.strip()), origin);
    } catch (InvalidPathException unnameable) {
      throw Failures.packed(origin + " is " + setting + ". " + NEEDS_UTF8, unnameable);
    }
  }

  // Links are not followed: a venv's python is one, and its place is what selects the venv.
  private static ChosenPython at(Path setting, String origin) {
    Path path = setting.toAbsolutePath();
    String problem = Files.exists(path) ? "is not executable" : "does not exist";
    if (Files.isDirectory(path)) {
      for (String name : Platform.INTERPRETER_FILES) {
        if (isProgram(path.resolve(name))) {
          return new ChosenPython(path.resolve(name), origin);
        }
      }
      problem = "is a folder with no working " + Platform.INTERPRETER_FILES.get(0);
    } else if (isProgram(path)) {
      return new ChosenPython(path, origin);
    } else if (setting.getParent() == null) {
      Path onPath = searchPath(setting.toString());
      if (onPath != null) {
        return new ChosenPython(onPath, origin);
      }
    }
    throw Failures.packed(
        "the Python given by " + origin + ", " + path + ", " + problem + ". " + HOW_TO_CHOOSE);
  }

  /** Null if there is none. */
  static Path searchPath(String name) {
    String folders = System.getenv("PATH");
    for (String folder : (folders == null ? "" : folders).split(File.pathSeparator)) {
      File candidate = new File(folder, Platform.programFile(name));
      if (!folder.isEmpty() && candidate.isFile() && candidate.canExecute()) {
        return candidate.toPath().toAbsolutePath();
      }
    }
    return null;
  }

  static boolean isProgram(Path path) {
    return Files.isRegularFile(path) && Files.isExecutable(path);
  }

  @Override
  public String toString() {
    return executable + " (chosen by " + origin + ")";
  }
}
