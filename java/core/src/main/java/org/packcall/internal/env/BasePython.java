package org.packcall.internal.env;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The interpreter that an environment is built on.
 *
 * @param identity differs between installations of Python, but not between their environments
 * @param tags a pattern for the ABI and the system in the name of a wheel that it can use
 * @param packcallVersion the version of packcall that it has installed, or the empty string
 * @param packcallFolders that installation's dist-info folder, then the package's own folders
 */
record BasePython(
    Path executable,
    String identity,
    String tags,
    String packcallVersion,
    List<Path> packcallFolders) {

  // Imports neither packcall nor importlib.metadata: each would slow every start.
  // It has no double quote, which Windows would take out of a command line.
  private static final String PROBE =
      """
      import sys
      del sys.path[0]  # the current folder
      import glob, importlib.machinery, importlib.util, os
      if sys.version_info < (3, 10):
          sys.exit('packcall needs Python 3.10 or later, and this is ' + sys.version.split()[0])
      suffix = importlib.machinery.EXTENSION_SUFFIXES[0]
      abi = 'cp%d%d' % sys.version_info[:2] + 't' * ('t-' in suffix)
      if sys.platform == 'win32':
          system = suffix[suffix.find('win') : -len('.pyd')]
      else:
          libc = 'musllinux' if 'musl' in suffix else 'manylinux'
          system = ('macosx' if sys.platform == 'darwin' else libc) + '.*_' + os.uname().machine
      identity = os.path.realpath(sys.base_prefix) + suffix + sys.version
      facts = [sys.executable, identity, abi + '-' + system]
      spec = importlib.util.find_spec('packcall')
      folders = list(spec and spec.submodule_search_locations or [])
      records = [
          record
          for folder in folders
          for record in glob.glob(glob.escape(folder) + '-*.dist-info')
      ]
      if records:
          facts += [records[0].rsplit('-', 2)[1][: -len('.dist')], records[0], *folders]
      sys.stdout.buffer.write(os.fsencode('\\0' + '\\0'.join(facts) + '\\0'))
      """;

  /** Asks an interpreter about itself; null stands for the one that would be started. */
  static BasePython probe(Path chosen) throws IOException, InterruptedException {
    String python = ChosenPython.locate(chosen).toString();
    String reply =
        Command.run(List.of(python, "-E", "-Xutf8", "-c", PROBE), null, Map.of())
            .require(python + " failed", "Choose another with Python.builder().executable(..).");
    // Start-up code may print before and after the reply.
    String[] facts = reply.substring(0, reply.lastIndexOf('\0') + 1).split("\0");
    if (facts.length < 4) {
      throw new Command.Failure(
          python + " is not Python. Choose another with Python.builder().executable(..).");
    }
    return new BasePython(
        Path.of(facts[1]),
        facts[2],
        facts[3],
        facts.length > 4 ? facts[4] : "",
        Stream.of(facts).skip(5).map(Path::of).toList());
  }
}
