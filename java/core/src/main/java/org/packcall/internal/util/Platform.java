package org.packcall.internal.util;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.packcall.internal.Failures;

/** All that depends on the operating system. What a system cannot do is refused, never skipped. */
public final class Platform {
  private static final String SYSTEM = System.getProperty("os.name");
  private static final boolean IS_LINUX = SYSTEM.equals("Linux");
  private static final boolean IS_MAC = SYSTEM.startsWith("Mac");
  private static final boolean IS_WINDOWS = SYSTEM.startsWith("Windows");

  /** How the JVM's own native code spells file names. */
  public static final Charset JVM_FILE_NAMES =
      Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));

  /** How Python and our native code spell file names. */
  public static final Charset FILE_NAMES = IS_WINDOWS ? StandardCharsets.UTF_8 : JVM_FILE_NAMES;

  /** Where an environment's folder may have its interpreter. A venv has the first. */
  public static final List<String> INTERPRETER_FILES =
      IS_WINDOWS
          ? List.of("Scripts\\python.exe", "python.exe")
          : List.of("bin/python", "bin/python3", "python3");

  public static final String PYTHON_COMMAND = IS_WINDOWS ? "python" : "python3";

  /** Python has none on Windows. */
  public static final boolean HAS_UNIX_SOCKETS = !IS_WINDOWS;

  public static final int MAX_SOCKET_PATH_BYTES = IS_LINUX ? 107 : 103;

  public static final boolean TELLS_MEMORY = !IS_WINDOWS;

  /** How often {@link #residentBytes(long)} may be asked; but for Linux, it runs a program. */
  public static final long MEASURE_EVERY_NANOS = IS_LINUX ? 2_000_000 : 500_000_000;

  private Platform() {}

  public static void requireSupported() {
    if (!IS_LINUX && !IS_MAC && !IS_WINDOWS) {
      throw Failures.packed(
          "packcall runs on Linux, macOS and Windows, and this is "
              + SYSTEM
              + "; run it in a Linux container");
    }
  }

  public static void requireGateways() {
    requireSupported();
    if (!HAS_UNIX_SOCKETS) {
      throw new UnsupportedOperationException(
          "a Gateway needs a Unix socket, which Python lacks on Windows; use Python.start(), or"
              + " run in WSL");
    }
  }

  public static Path namedPipe(String name) {
    return Path.of("\\\\.\\pipe\\" + name);
  }

  /** For files that processes map, the best first. */
  public static List<String> foldersToShare() {
    String temporary = System.getProperty("java.io.tmpdir");
    if (IS_WINDOWS) {
      return List.of(temporary);
    }
    return IS_LINUX ? List.of("/dev/shm", temporary, "/tmp") : List.of(temporary, "/tmp");
  }

  /** The file name of a program, such as uv.exe for "uv". */
  public static String programFile(String name) {
    return IS_WINDOWS && !name.toLowerCase(Locale.ROOT).endsWith(".exe") ? name + ".exe" : name;
  }

  /**
   * On Windows a venv's python.exe only starts the real one, whose process would then be unknown.
   * This does that program's work, as multiprocessing does.
   */
  public static void skipRedirector(ProcessBuilder python, String libpython) {
    Path real = Path.of(libpython).resolveSibling("python.exe");
    if (IS_WINDOWS && Files.isRegularFile(real) && !libpython.contains("WindowsApps")) {
      Path given = Path.of(python.command().get(0));
      if (!given.getParent().equals(real.getParent()) && !libpython.endsWith("t.dll")) {
        python.environment().put("__PYVENV_LAUNCHER__", given.toString());
        python.command().set(0, real.toString());
      }
    }
  }

  /** Or an empty folder. On Windows its name stays until the last mapping has gone. */
  public static void deleteEvenIfMapped(Path file) {
    if (!file.toFile().delete() && IS_WINDOWS) {
      try {
        FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.DELETE_ON_CLOSE).close();
      } catch (IOException goneOrFolder) {
        // What is left, a later pool sweeps away.
      }
    }
  }

  /** The file name of a native library, such as libz.so for "z". */
  public static String libraryFile(String name) {
    return System.mapLibraryName(name);
  }

  /** Where this user's programs keep what they can make again. */
  public static Path userCaches() {
    String chosen = System.getenv(IS_WINDOWS ? "LOCALAPPDATA" : "XDG_CACHE_HOME");
    return chosen != null && new File(chosen).isAbsolute()
        ? Path.of(chosen)
        : Path.of(System.getProperty("user.home"), ".cache");
  }

  /** Makes a folder that only its owner can open; on Windows, whoever can open its parent. */
  public static Path createPrivateFolder(Path folder) throws IOException {
    if (IS_WINDOWS) {
      return Files.createDirectory(folder);
    }
    return Files.createDirectory(
        folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
  }

  /** Lets only its owner open a file or a socket. */
  public static void makePrivate(Path file) throws IOException {
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
  }

  /** How a process with this status ended, to follow its name. */
  public static String describeExit(int status) {
    if (IS_WINDOWS) {
      return status == 0xC0000005
          ? "crashed with an access violation"
          : "exited with code " + (status < 0 ? "0x%X".formatted(status) : status);
    }
    // Java reports a signal as 128 and its number.
    return switch (status - 128) {
      case 1 -> "was killed by SIGHUP";
      case 2 -> "was killed by SIGINT";
      case 3 -> "was killed by SIGQUIT";
      case 4 -> "was killed by SIGILL";
      case 6 -> "was killed by SIGABRT";
      case 7 -> IS_MAC ? "was killed by SIGEMT" : "was killed by SIGBUS";
      case 10 -> IS_MAC ? "was killed by SIGBUS" : "was killed by SIGUSR1";
      case 8 -> "was killed by SIGFPE";
      case 9 -> "was killed by SIGKILL, as happens when memory runs out";
      case 11 -> "was killed by SIGSEGV";
      case 15 -> "was killed by SIGTERM";
      default -> "exited with code " + status;
    };
  }

  /** Kills what is left of the session that a process had begun, now that it has ended. */
  public static void endSession(long leader) {
    if (IS_WINDOWS) {
      return; // its job object has done so
    }
    if (ProcessHandle.of(leader).isPresent()) {
      return; // the number is another's, which it could not be while the session had a member
    }
    if (!IS_LINUX) { // which tells sessions; here its first group must do
      outputOf("/bin/sh", "-c", "kill -s KILL -- -" + leader);
      return;
    }
    Set<Long> killed = new HashSet<>();
    for (int known = -1; known != killed.size(); ) { // one may have forked as it was found
      known = killed.size();
      for (String name : Objects.requireNonNullElse(new File("/proc").list(), new String[0])) {
        if (Character.isDigit(name.charAt(0))
            && sessionOf(name) == leader
            && killed.add(Long.valueOf(name))) {
          ProcessHandle.of(Long.parseLong(name)).ifPresent(ProcessHandle::destroyForcibly);
        }
      }
    }
  }

  private static long sessionOf(String process) {
    String stat = readOrEmpty("/proc/" + process + "/stat");
    String[] fields = stat.substring(stat.lastIndexOf(')') + 1).split(" ", 6);
    return fields.length < 6 ? -1 : Long.parseLong(fields[4]);
  }

  private static String outputOf(String... command) {
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      process.getOutputStream().close();
      try (InputStream output = process.getInputStream()) {
        return new String(output.readAllBytes(), StandardCharsets.ISO_8859_1).strip();
      }
    } catch (IOException failure) {
      throw new UnsupportedOperationException("this system cannot run " + command[0], failure);
    }
  }

  private static String readOrEmpty(String file) {
    try (InputStream text = new FileInputStream(file)) {
      return new String(text.readAllBytes(), StandardCharsets.ISO_8859_1);
    } catch (IOException absent) {
      return "";
    }
  }

  /** The memory of the machine, or of the container if that has less. */
  public static long totalBytes() {
    if (!IS_LINUX) {
      return 4 * Runtime.getRuntime().maxMemory(); // the heap is a quarter of it by default
    }
    long least = Long.MAX_VALUE;
    for (String file :
        List.of(
            "/proc/meminfo",
            "/sys/fs/cgroup/memory.max",
            "/sys/fs/cgroup/memory/memory.limit_in_bytes")) {
      Matcher first = Pattern.compile("\\b(\\d{1,18})\\b( kB)?").matcher(readOrEmpty(file));
      if (first.find()) {
        least =
            Math.min(least, Long.parseLong(first.group(1)) << (first.group(2) == null ? 0 : 10));
      }
    }
    return least;
  }

  /** The memory that this process has in RAM. Throws UnsupportedOperationException if untold. */
  public static long residentBytes() {
    if (!IS_LINUX) {
      return residentBytes(ProcessHandle.current().pid());
    }
    try {
      return readResidentBytes("self");
    } catch (IOException untold) {
      throw new UnsupportedOperationException(
          "this system does not tell how much memory a process uses; mount /proc", untold);
    }
  }

  /** The same of another process, which has none once it has ended. */
  public static long residentBytes(long pid) {
    if (IS_WINDOWS) {
      throw new UnsupportedOperationException(
          "Java cannot tell on Windows how much memory a process uses; in place of"
              + " recycleAfterBytes, use recycleAfterCalls");
    }
    if (!IS_LINUX) {
      String kilobytes = outputOf("/bin/ps", "-o", "rss=", "-p", Long.toString(pid));
      return kilobytes.matches("\\d+") ? Long.parseLong(kilobytes) << 10 : 0;
    }
    try {
      return readResidentBytes(Long.toString(pid));
    } catch (IOException endedOrUntold) {
      residentBytes();
      return 0;
    }
  }

  private static long readResidentBytes(String process) throws IOException {
    try (InputStream status = new FileInputStream("/proc/" + process + "/status")) {
      String text = new String(status.readAllBytes(), StandardCharsets.ISO_8859_1);
      int start = text.indexOf("VmRSS:");
      return start < 0
          ? 0
          : Long.parseLong(text.substring(start + 6, text.indexOf("kB", start)).strip()) << 10;
    }
  }
}
