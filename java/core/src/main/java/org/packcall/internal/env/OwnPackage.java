package org.packcall.internal.env;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** The Python half of packcall, in a form that uv installs without asking an index for it. */
sealed interface OwnPackage {
  /** Changes whenever the package does. */
  String fingerprint() throws IOException;

  /** Writes the package into an empty folder, as that folder's only entry. */
  void writeTo(Path folder) throws IOException;

  /** Sources come last, as they need a compiler. */
  static OwnPackage find(BasePython base) throws IOException {
    Sources sources = Sources.ofThisJar();
    if (!base.packcallFolders().isEmpty()
        && (sources == null || sources.version().equals(base.packcallVersion()))) {
      return Installed.list(base);
    }
    Wheel wheel = Wheel.fitting(base, sources == null ? "[^-]+" : Pattern.quote(sources.version()));
    return wheel != null ? wheel : sources != null ? sources : new Missing();
  }

  /** The requirement that installs this package. Its stable path lets uv reuse what it built. */
  default String requirement(Cache cache) throws IOException, InterruptedException {
    Path folder = cache.get("packages", Cache.key(fingerprint()), this::writeTo);
    try (Stream<Path> entries = Files.list(folder)) {
      Path entry = entries.findAny().orElseThrow(() -> new IOException(folder + " is empty"));
      String requirement = "packcall @ " + entry.toUri();
      if (Files.isDirectory(entry)) {
        return requirement;
      }
      // The hash is for requirements files that say --require-hashes.
      byte[] hash = Cache.sha256(Files.readAllBytes(entry));
      return requirement + "#sha256=" + HexFormat.of().formatHex(hash);
    }
  }

  /** An installation, packed back into a wheel. {@code files} maps its entries to their sources. */
  record Installed(String version, Path distInfo, Map<String, Path> files) implements OwnPackage {

    static Installed list(BasePython base) throws IOException {
      Map<String, Path> files = new TreeMap<>();
      List<Path> folders = base.packcallFolders();
      Path distInfo = folders.get(0);
      for (String name : List.of("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")) {
        files.put(distInfo.getFileName() + "/" + name, distInfo.resolve(name));
      }
      // An editable installation has two folders: the sources, and what was compiled.
      for (Path folder : folders.subList(1, folders.size())) {
        try (Stream<Path> tree = Files.walk(folder)) {
          tree.forEach(
              file ->
                  files.putIfAbsent(
                      "packcall/"
                          + folder.relativize(file).toString().replace(File.separatorChar, '/'),
                      file));
        }
      }
      files.keySet().removeIf(name -> name.contains("/__pycache__/"));
      files.values().removeIf(file -> !Files.isRegularFile(file));
      return new Installed(base.packcallVersion(), distInfo, files);
    }

    @Override
    public String fingerprint() throws IOException {
      StringBuilder stamps = new StringBuilder();
      for (Path file : files.values()) {
        stamps.append(Cache.stamp(file));
      }
      return stamps.toString();
    }

    @Override
    public void writeTo(Path folder) throws IOException {
      String tag =
          Files.readAllLines(distInfo.resolve("WHEEL")).stream()
              .filter(line -> line.startsWith("Tag:"))
              .map(line -> line.substring("Tag:".length()).strip())
              .findFirst()
              .orElseThrow(() -> new IOException(distInfo.resolve("WHEEL") + " has no tag"));
      Path wheel = folder.resolve("packcall-" + version + "-" + tag + ".whl");
      try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(wheel))) {
        StringBuilder record = new StringBuilder();
        for (Map.Entry<String, Path> file : files.entrySet()) {
          byte[] content = Files.readAllBytes(file.getValue());
          zip.putNextEntry(new ZipEntry(file.getKey()));
          zip.write(content);
          byte[] hash = Cache.sha256(content);
          String encoded = Base64.getUrlEncoder().withoutPadding().encodeToString(hash);
          record.append(file.getKey() + ",sha256=" + encoded + "," + content.length + "\n");
        }
        String recordName = distInfo.getFileName() + "/RECORD";
        zip.putNextEntry(new ZipEntry(recordName));
        zip.write((record + recordName + ",,\n").getBytes(UTF_8));
      }
    }
  }

  /** One of those in the artifact packcall-wheels, whose index has each one's name and hash. */
  record Wheel(String name, String fingerprint) implements OwnPackage {
    /** Null if there is none. */
    static Wheel fitting(BasePython base, String version) throws IOException {
      try (InputStream index = open("index")) {
        String lines = index == null ? "" : new String(index.readAllBytes(), UTF_8);
        return lines
            .lines()
            .map(line -> line.split(" "))
            .filter(
                words -> words[0].matches("packcall-" + version + "-.*-" + base.tags() + "[.].*"))
            .map(words -> new Wheel(words[0], words[1]))
            .findFirst()
            .orElse(null);
      }
    }

    private static InputStream open(String file) {
      String name = "META-INF/packcall-wheels/" + file;
      return OwnPackage.class.getClassLoader().getResourceAsStream(name);
    }

    @Override
    public void writeTo(Path folder) throws IOException {
      try (InputStream wheel = open(name)) {
        Files.copy(wheel, folder.resolve(name));
      }
    }
  }

  /** The sources that the jar carries, which python-sources.txt lists. uv compiles them. */
  record Sources(String version, byte[] archive) implements OwnPackage {
    /** Null if the jar has been repackaged without them. */
    static Sources ofThisJar() throws IOException {
      try (InputStream version =
              Environments.class.getResourceAsStream("/org/packcall/python-sources.version");
          InputStream archive =
              Environments.class.getResourceAsStream("/org/packcall/python-sources.zip")) {
        return version == null || archive == null
            ? null
            : new Sources(new String(version.readAllBytes(), UTF_8), archive.readAllBytes());
      }
    }

    @Override
    public String fingerprint() {
      return HexFormat.of().formatHex(Cache.sha256(archive));
    }

    @Override
    public void writeTo(Path folder) throws IOException {
      Files.write(folder.resolve("packcall-" + version + ".zip"), archive);
    }
  }

  /** A placeholder that is never installed: it holds the name, so that no index is asked for it. */
  record Missing() implements OwnPackage {
    @Override
    public String fingerprint() {
      return "missing";
    }

    @Override
    public void writeTo(Path folder) throws IOException {
      Files.writeString(
          Files.createDirectory(folder.resolve("packcall")).resolve("pyproject.toml"),
          "[project]\nname = \"packcall\"\nversion = \"0\"\n");
    }
  }
}
