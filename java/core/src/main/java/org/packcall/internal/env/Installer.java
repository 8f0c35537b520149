package org.packcall.internal.env;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Fills one empty folder with a virtual environment, by running uv. */
final class Installer {
  private static final String UV_REQUIREMENT = "uv>=0.9,<1";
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
    this.uv = findUv();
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
    } else {
      check(attempt);
    }
  }

  private String check(Command command) throws IOException {
    return command.require(
        "uv failed", "Correct what uv reports and start again; nothing of this attempt is kept.");
  }

  private String python() {
    return folder.resolve("bin/python").toString();
  }

  private Command pip(String verb, List<String> arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("pip", verb, "--python", python()));
    command.addAll(arguments);
    return uv(command);
  }

  private Command uv(List<String> arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of(uv.toString(), "--color=never"));
    command.addAll(arguments);
    Map<String, String> variables = new HashMap<>();
    variables.put("UV_PROJECT_ENVIRONMENT", folder.toString());
    // Compiling packcall needs a JDK, and this JVM's may be the only one.
    Path javaHome = Path.of(System.getProperty("java.home"));
    if (Files.exists(javaHome.resolve("bin/javac"))) {
      variables.put("JAVA_HOME", javaHome.toString());
    }
    return Command.run(command, requirements.folder(), variables);
  }

  private Path findUv() throws IOException, InterruptedException {
    String chosen = Environments.setting("packcall.uv", "PACKCALL_UV");
    if (chosen != null) {
      if (!isProgram(Path.of(chosen))) {
        throw new Command.Failure(
            "packcall.uv or PACKCALL_UV is " + chosen + ", which is no program. Give uv's path.");
      }
      return Path.of(chosen).toAbsolutePath();
    }
    List<Path> folders = new ArrayList<>(List.of(base.executable().getParent()));
    for (String entry : System.getenv().getOrDefault("PATH", "").split(File.pathSeparator)) {
      if (entry.startsWith("/")) {
        folders.add(Path.of(entry));
      }
    }
    folders.add(Path.of(System.getProperty("user.home"), ".local/bin"));
    for (Path candidate : folders) {
      if (isProgram(candidate.resolve("uv"))) {
        return candidate.resolve("uv");
      }
    }
    return cache.get("uv", Cache.key(UV_REQUIREMENT), this::fetchUv).resolve("bin/uv");
  }

  private static boolean isProgram(Path file) {
    return Files.isRegularFile(file) && Files.isExecutable(file);
  }

  // A venv of its own brings pip, which the base interpreter may lack.
  private void fetchUv(Path target) throws IOException, InterruptedException {
    String python = target.resolve("bin/python").toString();
    for (List<String> command :
        List.of(
            List.of(base.executable().toString(), "-I", "-m", "venv", target.toString()),
            List.of(python, "-I", "-m", "pip", "install", "--only-binary=uv", UV_REQUIREMENT))) {
      Command.run(command, target, Map.of())
          .require(
              "uv is not on PATH, and pip could not fetch it",
              "Install uv, or give its path in the system property packcall.uv.");
    }
  }
}
