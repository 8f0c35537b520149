package org.packcall.internal.embed;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.packcall.PackedException;
import org.packcall.internal.Failures;
import org.packcall.internal.env.ChosenPython;
import org.packcall.internal.env.Installation;
import org.packcall.internal.util.Platform;

/** The native methods, and the loading of the interpreter that provides them. */
final class Native {
  /**
   * The system property that describes this process's interpreter. Being an interned string, it is
   * also a lock that all class loaders share.
   */
  private static final String RUNNING = "packcall.running";

  private static boolean hasLauncher;

  private Native() {}

  /** Starts the interpreter, or joins the one that runs. Returns the address of a new peer. */
  static long load(Path chosenOrNull) {
    synchronized (RUNNING) {
      checkSameInterpreter(chosenOrNull);
      String running = System.getProperty(RUNNING);
      Installation python =
          running == null ? Installation.find(chosenOrNull) : Installation.parse(running);
      byte[][] libraries = running == null ? libraries(python) : encode(List.of(python.extension));
      loadLauncher(python.launcher);
      require(open(libraries), python);

      // From here on no other libpython can be loaded, even if this one fails to start.
      System.setProperty(RUNNING, python.description);
      require(boot(python.executable.getBytes(Platform.FILE_NAMES)), python);
    }
    return connect();
  }

  /** Throws IllegalStateException if another interpreter than the chosen one runs here. */
  static void checkSameInterpreter(Path chosenOrNull) {
    String description = System.getProperty(RUNNING);
    if (chosenOrNull == null || description == null) {
      return;
    }
    Installation running = Installation.parse(description);
    Path wanted = ChosenPython.locate(chosenOrNull);
    if (!wanted.toString().equals(running.executable) && !isAlias(wanted, running)) {
      throw new IllegalStateException(
          "this process already runs "
              + running.executable
              + ", and can hold only one interpreter. Use workers(n) to run "
              + wanted
              + " beside it.");
    }
  }

  private static boolean isAlias(Path wanted, Installation running) {
    try {
      return Installation.find(wanted).isSameAs(running);
    } catch (PackedException unusable) {
      return false;
    }
  }

  private static byte[][] libraries(Installation python) {
    if (python.libpython.isEmpty()) {
      throw Failures.packed(
          python.executable
              + " has no "
              + Platform.libraryFile("python" + python.pythonVersion)
              + ", which Java needs to run it in-process. Debian: apt install libpython"
              + python.pythonVersion
              + "; conda: conda install libpython; pyenv: build with"
              + " PYTHON_CONFIGURE_OPTS=--enable-shared. Or use workers(n), which needs none.");
    }
    return encode(
        python.cxxRuntime.isEmpty()
            ? List.of(python.libpython, python.extension)
            : List.of(python.cxxRuntime, python.libpython, python.extension));
  }

  private static byte[][] encode(List<String> paths) {
    byte[][] encoded = new byte[paths.size()][];
    for (int i = 0; i < encoded.length; i++) {
      encoded[i] = paths.get(i).getBytes(Platform.FILE_NAMES);
    }
    return encoded;
  }

  private static void require(byte[] error, Installation python) {
    if (error != null) {
      throw Failures.packed(
          python.executable
              + " could not be started in this process: "
              + new String(error, StandardCharsets.UTF_8).strip()
              + "\nRun `packcall doctor`, or use workers(n).");
    }
  }

  private static void loadLauncher(String launcher) {
    if (hasLauncher) {
      return;
    }
    try {
      try {
        System.load(launcher);
      } catch (UnsatisfiedLinkError failure) {
        if (!String.valueOf(failure.getMessage()).contains("another classloader")) {
          throw failure;
        }
        loadCopy(Path.of(launcher));
      }
    } catch (IllegalCallerException denied) {
      throw Failures.packed(
          "this JVM denies native access; run it with --enable-native-access=ALL-UNNAMED (on the"
              + " module path, =org.packcall)",
          denied);
    } catch (UnsatisfiedLinkError failure) {
      throw Failures.packed(
          "packcall's native library could not be loaded: "
              + failure.getMessage()
              + ". Python must be built for this JVM's architecture, "
              + System.getProperty("os.arch")
              + "; `packcall doctor` checks that.",
          failure);
    }
    hasLauncher = true;
  }

  // The JVM gives a library file to one class loader only.
  private static void loadCopy(Path launcher) {
    try {
      copyAndLoad(launcher);
    } catch (UnsatisfiedLinkError | IOException failure) {
      throw Failures.packed(
          "a second class loader needs its own copy of packcall's native library, and that failed ("
              + failure.getMessage()
              + "); set java.io.tmpdir to a folder that is writable and not mounted noexec",
          failure);
    }
  }

  private static void copyAndLoad(Path launcher) throws IOException {
    Path copy =
        Files.createTempFile(null, Platform.libraryFile("packcall_launcher")).toAbsolutePath();
    try {
      Files.write(copy, Files.readAllBytes(launcher));
      System.load(copy.toString());
    } finally {
      Platform.deleteEvenIfMapped(copy);
    }
  }

  /** Called by native code before it first uses one of its frames. */
  static void addFrame(int index, long address) {
    InProcess.addFrame(index, address);
  }

  /** Called by native code with a message from Python. Each argument would slow JNI down. */
  static int serve(long indexAndSize) {
    Shutdown.forgetCtrlC();
    int replySize = InProcess.serve((int) (indexAndSize >> 32), (int) indexAndSize);
    Shutdown.forgetCtrlC();
    return replySize;
  }

  /** Called by native code when a thread that Python started first enters Java. */
  static void adoptThread() {
    Thread.currentThread().setContextClassLoader(JPypeSupport.applicationLoader());
  }

  // launcher.cpp. Like boot, it returns the reason for a failure, or null.
  private static native byte[] open(byte[][] libraries);

  // jni_bridge.cpp

  private static native byte[] boot(byte[] executable);

  private static native long connect();

  /** Returns the reply's length: negated if it spilled, and 0 if Python has exited. */
  static native int exchange(long peer, long frame, int size, int capacity);

  static native boolean hasReleases(long peer);

  /** From now on a thread that ends does not wait for the GIL, which may never be free again. */
  static native void noteJvmExit();

  /** Copies bytes to a heap block that the receiver frees. Returns 0 if there is no memory. */
  static native long spill(long source, int size);

  /** Copies a heap block out, and frees it. */
  static native void unspill(long block, long target, int size);

  static native long address(ByteBuffer direct);

  static native ByteBuffer view(long address, int size);

  // jdk_internals.cpp, for JdkInternals alone. Each gives false or null if the JDK lacks its part.

  static native boolean appendToClassPath(String path);

  static native boolean appendToBootPath(byte[] path);

  static native Object hookTable(Class<?> applicationHooks);

  static native Object taskOf(Thread thread);

  static native boolean addLateHook(Class<?> shutdown, int slot, Runnable hook);

  static native boolean runShutdownHooks(Class<?> shutdown);
}
