package org.packcall.internal.env;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.packcall.internal.Failures;
import org.packcall.internal.util.Platform;
import org.packcall.internal.wire.Wire;

/**
 * What an interpreter says about its copy of packcall. It is asked on every start, so the path to
 * success avoids lambdas, streams and regular expressions, which take long to warm up.
 */
public final class Installation {

  private static final String SEPARATOR = "\u001f";
  private static final String MARK = SEPARATOR + "packcall" + SEPARATOR;
  private static final int FIELDS = 9;
  private static final int PATIENCE_SECONDS = 60;

  // Neither the working folder nor PYTHONPATH may shadow the chosen environment.
  private static final String PRELUDE =
      """
      import os, sys
      if sys.path[:1] == ['']: del sys.path[0]
      if 'PACKCALL_PYTHONPATH' in os.environ:
          os.environ['PYTHONPATH'] = os.environ.pop('PACKCALL_PYTHONPATH')
          sys.path += filter(None, os.environ['PYTHONPATH'].split(os.pathsep))
      del os, sys
      """;

  private static final String PROBE =
      """
      import sys
      if sys.version_info < (3, 10):
          sys.exit('packcall needs Python 3.10 or later, and this is ' + sys.version.split()[0])
      import packcall._installation
      packcall._installation.report(variables)
      """;

  /** Comes before the prelude, which changes them. */
  private static final String NOTE_VARIABLES = "import os\nvariables = dict(os.environ)\n";

  /** What a wrapper script set or unset before it ran the interpreter; null stands for unset. */
  private final Map<String, String> ofWrapper = new HashMap<>();

  /** The report as it came, from which {@link #parse} makes an equal object. */
  public final String description;

  public final String executable;
  final String prefix;
  public final String pythonVersion;

  /** Empty if the interpreter has none. */
  public final String libpython;

  /** The environment's own C++ runtime, or empty. */
  public final String cxxRuntime;

  public final String extension;
  public final String launcher;

  // The order is that of packcall._hosts.embedded.installation.describe.
  private Installation(String description, String[] fields) {
    this.description = description;
    executable = fields[2];
    prefix = fields[3];
    pythonVersion = fields[4];
    libpython = fields[5];
    cxxRuntime = fields[6];
    extension = fields[7];
    launcher = fields[8];
  }

  /** Asks the chosen interpreter, or with null the first that is configured. */
  public static Installation find(Path chosenOrNull) {
    return find(chosenOrNull, Map.of());
  }

  /** The same, with some environment variables set. */
  public static Installation find(Path chosenOrNull, Map<String, String> variables) {
    ChosenPython python = ChosenPython.choose(chosenOrNull);
    ProcessBuilder probe =
        command(python.executable().toString(), NOTE_VARIABLES + PRELUDE + PROBE);
    set(probe, variables);
    String output = ask(python, probe);
    int start = output.indexOf(MARK);
    if (start < 0) {
      throw Failures.packed(explain(python, output.strip()));
    }
    // The variables may be secrets, and the description becomes a system property.
    String[] parts = output.substring(start).split("\0");
    Installation found = parse(parts[0]);
    found.noteWrapper(probe.environment(), parts);
    return found;
  }

  private void noteWrapper(Map<String, String> given, String[] report) {
    for (String name : given.keySet()) {
      ofWrapper.put(name, null);
    }
    for (int i = 1; i < report.length; i++) {
      int equals = report[i].indexOf('=');
      String name = report[i].substring(0, Math.max(0, equals));
      String value = report[i].substring(equals + 1);
      if (equals < 1 || value.equals(given.get(name)) || value.indexOf('\ufffd') >= 0) {
        ofWrapper.remove(name);
      } else {
        ofWrapper.put(name, value);
      }
    }
  }

  public static Installation parse(String description) {
    String[] fields = description.substring(MARK.length()).split(SEPARATOR, -1);
    if (fields.length <= FIELDS || !fields[0].equals(Integer.toString(Wire.PROTOCOL))) {
      throw Failures.packed(
          "this jar speaks protocol "
              + Wire.PROTOCOL
              + ", but the Python package, version "
              + (fields.length > 2 ? fields[1] + " in " + fields[2] : "unknown")
              + ", speaks protocol "
              + fields[0]
              + ". Use the jar that `packcall classpath` prints, or install the jar's version of"
              + " the package.");
    }
    if (description.indexOf('\ufffd') >= 0) {
      throw Failures.packed("Python is in " + fields[3] + ". " + ChosenPython.NEEDS_UTF8);
    }
    return new Installation(description, fields);
  }

  /** Runs {@code code} in this installation, as its wrapper would. Arguments may be added. */
  public ProcessBuilder command(String code) {
    ProcessBuilder builder = command(executable, PRELUDE + code);
    Platform.skipRedirector(builder, libpython);
    builder.environment().keySet().removeAll(ofWrapper.keySet());
    for (Map.Entry<String, String> variable : ofWrapper.entrySet()) {
      if (variable.getValue() != null) {
        builder.environment().put(variable.getKey(), variable.getValue());
      }
    }
    return builder;
  }

  /** Sets the user's variables for a {@link #command}. */
  public static void set(ProcessBuilder command, Map<String, String> variables) {
    for (Map.Entry<String, String> variable : variables.entrySet()) {
      String name = variable.getKey();
      command
          .environment()
          .put(name.equals("PYTHONPATH") ? "PACKCALL_PYTHONPATH" : name, variable.getValue());
    }
  }

  private static ProcessBuilder command(String executable, String code) {
    ProcessBuilder builder = new ProcessBuilder(executable, "-Xutf8", "-c", code);
    Map<String, String> variables = builder.environment();
    variables.remove("PYTHONHOME");
    variables.remove("PYTHONINSPECT");
    String extraPath = variables.remove("PYTHONPATH");
    if (extraPath != null) {
      variables.put("PACKCALL_PYTHONPATH", extraPath);
    }
    return builder;
  }

  /** Whether both run the same Python with the same packages. */
  public boolean isSameAs(Installation other) {
    try {
      return pythonVersion.equals(other.pythonVersion)
          && Files.isSameFile(Path.of(prefix), Path.of(other.prefix));
    } catch (IOException gone) {
      return false;
    }
  }

  private static String ask(ChosenPython python, ProcessBuilder probe) {
    Process process = null;
    try {
      process = probe.redirectErrorStream(true).start();
      process.getOutputStream().close();
      OutputReader reader = new OutputReader(process.getInputStream());
      reader.start();
      reader.join(PATIENCE_SECONDS * 1000L);
      if (reader.isAlive()) {
        throw Failures.packed(
            python
                + " gave no answer in "
                + PATIENCE_SECONDS
                + " s. "
                + ChosenPython.HOW_TO_CHOOSE);
      }
      return reader.text;
    } catch (IOException failure) {
      throw Failures.packed(
          python + " could not be run: " + failure.getMessage() + ". " + ChosenPython.HOW_TO_CHOOSE,
          failure);
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw Failures.packed("interrupted while starting " + python, interrupt);
    } finally {
      if (process != null) {
        process.destroyForcibly();
      }
    }
  }

  private static String explain(ChosenPython python, String output) {
    if (output.contains("No module named 'packcall")) {
      return "packcall is not installed in "
          + python
          + ". In a clone of packcall, run: "
          + python.executable()
          + " -m pip install .\n"
          + ChosenPython.HOW_TO_CHOOSE;
    }
    return python
        + " is not a Python 3.10 or later with a working packcall. It printed:\n"
        + (output.isEmpty() ? "(nothing)" : output.substring(Math.max(0, output.length() - 2000)))
        + "\n`packcall doctor` checks an installation. "
        + ChosenPython.HOW_TO_CHOOSE;
  }

  /** A pipe cannot be read with a deadline, but a thread can be waited for with one. */
  private static final class OutputReader extends Thread {
    private static final int MAX_BYTES = 4 << 20;
    private final InputStream pipe;
    private volatile String text = "";

    OutputReader(InputStream pipe) {
      super("packcall-probe");
      setDaemon(true);
      this.pipe = pipe;
    }

    @Override
    public void run() {
      try {
        text = new String(pipe.readNBytes(MAX_BYTES), Platform.FILE_NAMES);
      } catch (IOException failure) {
        text = failure.toString();
      }
    }
  }
}
