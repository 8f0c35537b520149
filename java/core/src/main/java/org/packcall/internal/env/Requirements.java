package org.packcall.internal.env;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The files that say what an environment holds. uv interprets them; they are read here only to tell
 * when an environment is out of date.
 *
 * @param fingerprint changes with the files, the files they include, and local packages they name
 * @param linked the packages that have a file in a folder of links
 */
record Requirements(List<Path> files, Format format, String fingerprint, Set<String> linked) {
  static final Pattern INCLUDE =
      Pattern.compile("(?:-r|-c|--requirements?|--constraints?)[\\s=]*[\"']?(.+?)[\"']?");
  private static final Pattern LINKS_IN_TOML = Pattern.compile("find-links\\s*=\\s*\\[([^]]*)]");
  static final Pattern FIND_LINKS = Pattern.compile("(?:-f|--find-links)[\\s=]*[\"']?(.+?)[\"']?");
  private static final Pattern PACKAGE_FILE =
      Pattern.compile("(\\p{Alnum}([\\w.-]*?\\p{Alnum})??)-\\d");
  private static final int TAIL_BYTES = 4096;
  private static final Pattern COMMENT = Pattern.compile("(^|\\s)#.*");
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{([A-Z0-9_]+)}");

  // The first keeps a path with spaces whole; the second frees one from what surrounds it.
  private static final List<Pattern> PATH_BOUNDARIES =
      List.of(
          Pattern.compile("^-[\\w-]+[\\s=]+|\\s*@\\s*|\\s*[;\\[\"']|\\s+--"),
          Pattern.compile("[\\s=#;\\[\"']+"));

  private static final Pattern LOCKED_PACKCALL =
      Pattern.compile("(?ms)^name\\s*=\\s*\"packcall\"\\s*$(.*?)(?=^\\[\\[packages?]]|\\z)");
  private static final Pattern FROM_INDEX =
      Pattern.compile(
          "(?m)^(source = \\{ registry|index) = \"http|^(wheels|sdist)\\b.*\"http"
              + "|^\\[+packages\\.(wheels|sdist)]+[^\\[]*url = \"http");

  /** What kind of file is given, which decides the uv command that installs it. */
  enum Format {
    REQUIREMENTS,
    PYLOCK,
    UV_LOCK;

    static Format of(Path file) {
      String name = file.getFileName().toString();
      if (name.equals("uv.lock")) {
        return UV_LOCK;
      }
      return name.startsWith("pylock.") && name.endsWith(".toml") ? PYLOCK : REQUIREMENTS;
    }
  }

  static Requirements read(List<Path> given) throws IOException {
    if (given.isEmpty()) {
      return new Requirements(given, Format.REQUIREMENTS, "", Set.of());
    }
    List<Path> files = given.stream().map(file -> file.toAbsolutePath().normalize()).toList();
    files.forEach(file -> check(file, files.size()));
    Path first = files.get(0);
    Format format = Format.of(first);
    Inputs inputs = new Inputs(first.getParent());
    for (Path file : files) {
      inputs.addFile(file);
    }
    for (String name : List.of("pyproject.toml", "uv.toml")) {
      Path settings = first.resolveSibling(name);
      Matcher links =
          LINKS_IN_TOML.matcher(
              Files.isRegularFile(settings) ? text(Files.readAllBytes(settings)) : "");
      while (links.find()) {
        for (String place : links.group(1).split("[\"']")) {
          inputs.addWheels(Inputs.local(first.getParent(), place));
        }
      }
    }
    for (String place : System.getenv().getOrDefault("UV_FIND_LINKS", "").split(",")) {
      inputs.addWheels(place.isBlank() ? null : Inputs.local(first.getParent(), place));
    }
    if (format != Format.REQUIREMENTS) {
      refusePackcallFromIndex(first);
    }
    return new Requirements(files, format, String.join("\n", inputs.parts), inputs.linked);
  }

  /** The folder that relative paths in the files start from; null with no files. */
  Path folder() {
    return files.isEmpty() ? null : files.get(0).getParent();
  }

  private static void check(Path file, int count) {
    String problem;
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      problem = "no such file can be read; give a requirements file or a lock file";
    } else if (Format.of(file) != Format.REQUIREMENTS && count > 1) {
      problem = "a lock file describes a whole environment; give it alone";
    } else if (file.getFileName()
        .toString()
        .matches("(poetry\\.lock|pdm\\.lock|Pipfile(\\.lock)?|.*\\.ya?ml)")) {
      problem = "uv does not read this format; export it as requirements.txt or pylock.toml";
    } else {
      return;
    }
    throw new IllegalArgumentException("requirements(" + file + "): " + problem);
  }

  private static void refusePackcallFromIndex(Path lock) throws IOException {
    Matcher entry = LOCKED_PACKCALL.matcher(text(Files.readAllBytes(lock)));
    if (entry.find() && FROM_INDEX.matcher(entry.group(1)).find()) {
      throw new IllegalArgumentException(
          "requirements("
              + lock
              + "): it takes packcall from a package index, where this project is not published;"
              + " lock it from a path or a git URL, or leave it out");
    }
  }

  static String withoutComment(String line) {
    return COMMENT.matcher(line).replaceFirst("").strip();
  }

  // PowerShell's `pip freeze > requirements.txt` writes UTF-16.
  static String text(byte[] bytes) {
    boolean wide = bytes.length > 0 && (bytes[0] == (byte) 0xFF || bytes[0] == (byte) 0xFE);
    return new String(bytes, wide ? UTF_16 : UTF_8).replace("\uFEFF", "");
  }

  /** Collects all that the files' meaning depends on. Too much only costs a needless build. */
  private static final class Inputs {
    final List<String> parts = new ArrayList<>();
    final Set<String> linked = new TreeSet<>();
    private final Set<Path> seen = new HashSet<>();
    private final Path folder;

    Inputs(Path folder) {
      this.folder = folder;
    }

    void addFile(Path file) throws IOException {
      if (!seen.add(file.toRealPath())) {
        return;
      }
      for (String written : text(Files.readAllBytes(file)).lines().toList()) {
        String line = expandVariables(withoutComment(written));
        if (line.isEmpty()) {
          continue;
        }
        parts.add(line);
        Matcher links = FIND_LINKS.matcher(line);
        if (links.matches()) {
          addWheels(local(file.getParent(), links.group(1)));
          addWheels(local(folder, links.group(1)));
        }
        Matcher include = INCLUDE.matcher(line);
        Path included = include.matches() ? local(file.getParent(), include.group(1)) : null;
        if (included != null && Files.isRegularFile(included)) {
          addFile(included);
        } else {
          addLocalPackages(line);
        }
      }
    }

    /** A reproducible build keeps a wheel's time, but the end of a zip has its files' checksums. */
    private void addStamp(Path file) throws IOException {
      try (InputStream content = Files.newInputStream(file)) {
        content.skipNBytes(Math.max(0, Files.size(file) - TAIL_BYTES));
        parts.add(Cache.stamp(file) + Arrays.hashCode(content.readNBytes(TAIL_BYTES)));
      }
    }

    /** The place may be null. */
    void addWheels(Path place) throws IOException {
      if (place != null && Files.isDirectory(place)) {
        try (Stream<Path> entries = Files.list(place)) {
          for (Path each : entries.filter(Files::isRegularFile).sorted().toList()) {
            if (each.toString().matches("(?i).*[.](whl|zip|tar[.]\\w+)")) {
              addStamp(each);
              Matcher name = PACKAGE_FILE.matcher(each.getFileName().toString());
              if (name.lookingAt()) {
                linked.add(name.group(1));
              }
            }
          }
        }
      }
    }

    private void addLocalPackages(String line) throws IOException {
      for (Pattern boundary : PATH_BOUNDARIES) {
        for (String word : boundary.split(line)) {
          // A bare word names a package, whatever lies in the folder.
          boolean pathLike =
              word.contains(".") || word.contains("/") || word.contains(File.separator);
          Path path = pathLike && !word.startsWith("https://") ? local(folder, word) : null;
          if (path != null) {
            addLocalPackage(path);
          }
        }
      }
    }

    // Like uv, takes a source folder to be unchanged while its build files are.
    private void addLocalPackage(Path path) throws IOException {
      parts.add(path.toString());
      for (String name : List.of("", "pyproject.toml", "setup.py", "setup.cfg")) {
        if (Files.isRegularFile(path.resolve(name))) {
          addStamp(path.resolve(name));
        }
      }
    }

    /** The existing file or folder that a path or a file URL names, else null. */
    private static Path local(Path folder, String word) {
      try {
        String name =
            word.startsWith("file:")
                ? URLDecoder.decode(word.replaceFirst("file:(//)?", "").replace("+", "%2B"), UTF_8)
                : word;
        // In a URL, a slash comes before a drive's letter.
        Path path = folder.resolve(name.replaceFirst("^/(?=\\p{Alpha}:/)", "")).normalize();
        return Files.exists(path) ? path : null;
      } catch (IllegalArgumentException notAPath) {
        return null;
      }
    }

    private String expandVariables(String line) {
      return VARIABLE
          .matcher(line)
          .replaceAll(
              use -> {
                // uv defines PROJECT_ROOT itself.
                String unset = use.group(1).equals("PROJECT_ROOT") ? folder.toString() : "";
                return Matcher.quoteReplacement(System.getenv().getOrDefault(use.group(1), unset));
              });
    }
  }
}
