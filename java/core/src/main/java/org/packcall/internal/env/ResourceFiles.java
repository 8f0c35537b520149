package org.packcall.internal.env;

import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;

/** Copies a requirements file out of a jar, with those that it includes, for uv to read. */
final class ResourceFiles {
  private final Map<String, String> nameByUrl = new HashMap<>();
  private final Map<String, String> textByName = new TreeMap<>();

  private ResourceFiles() {}

  static Path copy(URL resource, Cache cache) throws IOException, InterruptedException {
    if (resource.getProtocol().equals("file")) {
      try {
        return Path.of(resource.toURI());
      } catch (URISyntaxException malformed) {
        throw new IllegalArgumentException("requirements(" + resource + "): " + malformed);
      }
    }
    ResourceFiles files = new ResourceFiles();
    String name = resource.getPath().replaceFirst(".*/", "").replaceAll("[^\\w.-]", "_");
    files.add(resource, name);
    if (name.equals("uv.lock")) {
      files.add(new URL(resource, "pyproject.toml"), "pyproject.toml");
    }
    return cache
        .get("requirements", Cache.key(files.textByName.toString()), files::write)
        .resolve(name);
  }

  private String add(URL file, String name) throws IOException {
    String known = nameByUrl.putIfAbsent(file.toString(), name);
    if (known != null) {
      return known;
    }
    String text;
    try (InputStream content = file.openStream()) {
      text = Requirements.text(content.readAllBytes());
    } catch (IOException absent) {
      throw new IllegalArgumentException(
          "requirements: cannot read " + file + "; add it to the jar", absent);
    }
    StringBuilder copy = new StringBuilder();
    for (String line : text.lines().toList()) {
      Matcher links = Requirements.FIND_LINKS.matcher(Requirements.withoutComment(line));
      if (links.matches() && !links.group(1).matches("[/$].*|.*:.*")) {
        throw new IllegalArgumentException(
            "requirements: uv cannot read wheels inside a jar, as "
                + file
                + " asks; give --find-links an absolute path or a URL");
      }
      Matcher include = Requirements.INCLUDE.matcher(Requirements.withoutComment(line));
      if (include.matches() && !include.group(1).contains(":")) {
        String other =
            add(new URL(file, include.group(1)), "included-" + nameByUrl.size() + ".txt");
        line = (line.strip().matches("--?c.*") ? "-c " : "-r ") + other;
      }
      copy.append(line).append('\n');
    }
    textByName.put(name, copy.toString());
    return name;
  }

  private void write(Path folder) throws IOException {
    for (Map.Entry<String, String> file : textByName.entrySet()) {
      Files.writeString(folder.resolve(file.getKey()), file.getValue());
    }
  }
}
