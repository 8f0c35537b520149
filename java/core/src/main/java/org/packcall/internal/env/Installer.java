package org.packcall.internal.env;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.packcall.internal.util.Platform;

/** Fills one empty folder with a virtual environment, by running uv. */
final class Installer {
  private static final String CONFLICT = "conflicting URLs for package `packcall`";

  private final Cache cache;
  private final BasePython base;
  private final Requirements requirements;
  private final Path folder;
  private final Path uv;

  Installer(Cache cache, BasePython base, Requirements requirements, Path folder)
      throws IOException, InterruptedException {
    this.cache = cache;
    this.base = base;
    this.requirements = requirements;
    this.folder = folder;
    this.uv = Uv.find(cache, base.executable());
  }

  /** Installs the requirements, and this packcall unless they bring their own. */
  void install(OwnPackage packcall) throws IOException, InterruptedException {
    uv(List.of("venv", "--no-project", "--python", base.executable().toString(), folder.toString()))
        .require("uv made no environment", "Check " + uv + " and " + base.executable() + ".");
    List<String> files = new ArrayList<>();
    requirements.files().forEach(file -> files.add("--requirement=" + file));
    switch (requirements.format()) {
      case REQUIREMENTS -> installWith(packcall, files);
      case PYLOCK -> completeLock(pip("install", files), packcall);
      case UV_LOCK ->
          completeLock(
              uv(List.of("sync", "--frozen", "--no-default-groups", "--python", python())),
              packcall);
    }
  }

  /** Adds packcall to what a lock file installed, and keeps every locked version. */
  private void completeLock(Command installed, OwnPackage packcall)
      throws IOException, InterruptedException {
    check(installed);
    if (pip("show", List.of("packcall")).status() != 0) {
      String locked = check(pip("freeze", List.of("--exclude-editable")));
      Path constraints = Files.writeString(folder.resolve("locked.txt"), locked);
      installWith(packcall, List.of("--constraint=" + constraints));
    }
  }

  // Once one requirement gives packcall's URL, uv asks no index for that name, whoever else needs
  // it. So ours is left out only when uv itself reports that the files give another.
  private void installWith(OwnPackage packcall, List<String> files)
      throws IOException, InterruptedException {
    boolean missing = packcall instanceof OwnPackage.Missing;
    List<String> arguments = new ArrayList<>(files);
    arguments.add(packcall.requirement(cache));
    if (missing) {
      arguments.add("--dry-run");
    }
    Command attempt = pip("install", arguments);
    if (attempt.status() != 0 && attempt.errors().replaceAll("\\s+", " ").contains(CONFLICT)) {
      check(pip("install", files));
    } else if (missing) {
      throw new Command.Failure(
          "packcall itself is needed in it, but "
              + base.executable()
              + " does not have packcall and this jar carries no sources. Add the path of"
              + " packcall's wheel, or its git URL, to the requirements; or use packcall's own"
              + " jar.");
    } else if (packcall instanceof OwnPackage.Sources
        && attempt.errors().contains("build `packcall")) {
      attempt.require(
          "packcall's Python half could not be compiled for " + base.executable(),
          "Depend on packcall-wheels, and see that it has a wheel like "
              + base.tags()
              + "; or install a C++17"
              + " compiler, a JDK and Python's headers.");
    } else {
      check(attempt);
    }
  }

  private String check(Command command) throws IOException {
    return command.require(
        "uv failed", "Correct what uv reports and start again; nothing of this attempt is kept.");
  }

  static Path pythonOf(Path venv) {
    return venv.resolve(Platform.INTERPRETER_FILES.get(0));
  }

  private String python() {
    return pythonOf(folder).toString();
  }

  private Command pip(String verb, List<String> arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("pip", verb, "--python", python()));
    command.addAll(arguments);
    // uv's cache would keep the old contents of a rebuilt wheel, and offline it refuses --refresh.
    if (verb.equals("install")) {
      requirements.linked().forEach(name -> command.add("--reinstall-package=" + name));
    }
    return uv(command);
  }

  private Command uv(List<String> arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(uv.toString(), "--color=never"));
    command.addAll(arguments);
    Map<String, String> variables = new HashMap<>();
    variables.put("UV_PROJECT_ENVIRONMENT", folder.toString());
    // Compiling packcall needs a JDK, and this JVM's may be the only one.
    Path javaHome = Path.of(System.getProperty("java.home"));
    if (Files.exists(javaHome.resolve("bin").resolve(Platform.programFile("javac")))) {
      variables.put("JAVA_HOME", javaHome.toString());
    }
    return Command.run(command, requirements.folder(), variables);
  }
}
