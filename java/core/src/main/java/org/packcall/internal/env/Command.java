package org.packcall.internal.env;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A program that has run to its end while an environment was built, and what it printed. */
record Command(int status, String output, String errors) {
  private static final Duration LONGEST_RUN = Duration.ofHours(1);
  private static final int LINES_SHOWN = 40;

  /** A failure whose message already says what to do. */
  static final class Failure extends IOException {
    private static final long serialVersionUID = 1;

    Failure(String message) {
      super(message);
    }
  }

  /** Runs a program with no input, in a folder (null for the current one), with more variables. */
  static Command run(List<String> command, Path folder, Map<String, String> variables)
      throws IOException, InterruptedException {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.directory(folder == null ? null : folder.toFile());
    builder.environment().remove("PYTHONHOME");
    builder.environment().remove("PYTHONPATH");
    builder.environment().putAll(variables);
    // Files, unlike pipes, need no thread to drain them, and no grandchild can hold them open.
    Path output = Files.createTempFile("packcall", ".out");
    Path errors = Files.createTempFile("packcall", ".err");
    try {
      int status =
          await(builder.redirectOutput(output.toFile()).redirectError(errors.toFile()), command);
      return new Command(status, read(output), read(errors));
    } finally {
      Files.deleteIfExists(output);
      Files.deleteIfExists(errors);
    }
  }

  private static int await(ProcessBuilder builder, List<String> command)
      throws IOException, InterruptedException {
    Process process;
    try {
      process = builder.start();
    } catch (IOException e) {
      throw new Failure(e.getMessage());
    }
    try {
      process.getOutputStream().close();
      if (!process.waitFor(LONGEST_RUN.toSeconds(), TimeUnit.SECONDS)) {
        throw new Failure(String.join(" ", command) + " was stopped after an hour.");
      }
      return process.exitValue();
    } finally {
      if (process.isAlive()) {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
    }
  }

  private static String read(Path file) throws IOException {
    return new String(Files.readAllBytes(file), UTF_8);
  }

  /** Returns the output, or throws with the program's last words between problem and remedy. */
  String require(String problem, String remedy) throws Failure {
    if (status == 0) {
      return output;
    }
    List<String> lines = errors.strip().lines().toList();
    List<String> last = lines.subList(Math.max(0, lines.size() - LINES_SHOWN), lines.size());
    throw new Failure(
        problem + " (exit code " + status + "):\n" + String.join("\n", last).indent(4) + remedy);
  }
}
