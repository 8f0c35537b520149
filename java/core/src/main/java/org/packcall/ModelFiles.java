package org.packcall;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;

/** Temporary copies of the resources of one model version, since runtimes open files. */
final class ModelFiles {
  /** Newest first, so that a file comes before its folder. */
  private final Deque<Path> made = new ArrayDeque<>();

  /** Copies a resource under its own name, whose ending tells the runtime. */
  Path copy(URL resource) {
    try {
      Path folder = remember(Files.createTempDirectory("packcall-model-"));
      String name = resource.getPath().substring(resource.getPath().lastIndexOf('/') + 1);
      Path file = remember(folder.resolve(name.isEmpty() ? "model" : name));
      URLConnection connection = resource.openConnection();
      connection.setUseCaches(false); // Or the jar stays open after its class loader has gone.
      try (InputStream content = connection.getInputStream()) {
        Files.copy(content, file);
      }
      return file;
    } catch (IOException failure) {
      throw new UncheckedIOException(
          "cannot copy " + resource + " to the folder that java.io.tmpdir names", failure);
    }
  }

  void delete() {
    while (!made.isEmpty()) {
      made.pop().toFile().delete();
    }
  }

  private Path remember(Path path) {
    path.toFile().deleteOnExit();
    made.push(path);
    return path;
  }
}
