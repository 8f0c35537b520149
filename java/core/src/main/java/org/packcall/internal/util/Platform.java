package org.packcall.internal.util;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.packcall.internal.Failures;

/**
 * All that depends on the operating system. Linux is the one that is supported; what a system
 * cannot do is refused, and never skipped.
 */
public final class Platform {
  /** How the operating system spells file names. */
  public static final Charset FILE_NAMES =
      Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));

  /** Where an environment's folder may have its interpreter. */
  public static final List<String> INTERPRETER_FILES =
      List.of("bin/python3", "bin/python", "python3");

  public static final String FOLDER_IN_MEMORY = "/dev/shm";
  public static final String SHORT_TEMPORARY_FOLDER = "/tmp";
  public static final int MAX_SOCKET_PATH_BYTES = 107;

  private Platform() {}

  public static void requireSupported() {
    String system = System.getProperty("os.name");
    if (!system.equals("Linux")) {
      throw Failures.packed(
          "packcall runs on Linux, and this is " + system + "; run it in a Linux container");
    }
  }

  /** The file name of a native library, such as libz.so for "z". */
  public static String libraryFile(String name) {
    return System.mapLibraryName(name);
  }

  /** Where this user's programs keep what they can make again. */
  public static Path userCaches() {
    String xdg = System.getenv("XDG_CACHE_HOME");
    return xdg != null && xdg.startsWith("/")
        ? Path.of(xdg)
        : Path.of(System.getProperty("user.home"), ".cache");
  }

  /** Makes a folder that only its owner can open. */
  public static Path createPrivateFolder(Path folder) throws IOException {
    return Files.createDirectory(
        folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
  }

  /** Lets only its owner open a file or a socket. */
  public static void makePrivate(Path file) throws IOException {
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
  }

  /** How a process with this status ended, to follow its name. */
  public static String describeExit(int status) {
    // Java reports a signal as 128 and its number.
    return switch (status - 128) {
      case 1 -> "was killed by SIGHUP";
      case 2 -> "was killed by SIGINT";
      case 3 -> "was killed by SIGQUIT";
      case 4 -> "was killed by SIGILL";
      case 6 -> "was killed by SIGABRT";
      case 7 -> "was killed by SIGBUS";
      case 8 -> "was killed by SIGFPE";
      case 9 -> "was killed by SIGKILL, as happens when memory runs out";
      case 11 -> "was killed by SIGSEGV";
      case 15 -> "was killed by SIGTERM";
      default -> "exited with code " + status;
    };
  }

  /** Kills what is left of the session that a process had begun, now that it has ended. */
  public static void endSession(long leader) {
    if (ProcessHandle.of(leader).isPresent()) {
      return; // the number is another's, which it could not be while the session had a member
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

  private static String readOrEmpty(String file) {
    try (InputStream text = new FileInputStream(file)) {
      return new String(text.readAllBytes(), StandardCharsets.ISO_8859_1);
    } catch (IOException absent) {
      return "";
    }
  }

  /** The memory of the machine, or of the container if that has less. */
  public static long totalBytes() {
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
    try {
      return readResidentBytes("self");
    } catch (IOException untold) {
      throw new UnsupportedOperationException(
          "this system does not tell how much memory a process uses; mount /proc", untold);
    }
  }

  /** The same of another process, which has none once it has ended. */
  public static long residentBytes(long pid) {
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
