package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** Starts the Python servers, each of which exits when this JVM's end of its stdin closes. */
final class ChildPython {
  private static final List<Process> RUNNING = new ArrayList<>();

  private ChildPython() {}

  /** Runs a module and gives the loopback port that it prints. */
  static int serve(String module, String... arguments) {
    var command = new ArrayList<>(List.of(System.getProperty("bench.python"), "-m", module));
    command.addAll(List.of(arguments));
    try {
      Process child =
          new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      RUNNING.add(child);
      String port = child.inputReader().readLine();
      if (port == null) {
        throw new IOException(module + " ended before it listened");
      }
      return Integer.parseInt(port);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
