package org.packcall.internal.embed;

import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.packcall.Function;
import org.packcall.internal.Failures;
import org.packcall.internal.util.Loaders;
import org.packcall.internal.util.Threads;

/** Java's part in hosting JPype. The jar does not depend on JPype, so it is all reflection. */
final class JPypeSupport {
  private static final Map<Long, Object> SHELF = new ConcurrentHashMap<>();
  private static final AtomicLong KEYS = new AtomicLong();
  private static volatile WeakReference<ClassLoader> application = new WeakReference<>(null);

  private JPypeSupport() {}

  static void setApplicationLoader(ClassLoader loader) {
    application = new WeakReference<>(loader);
  }

  /** The loader in which Python looks for classes. */
  static ClassLoader applicationLoader() {
    ClassLoader loader = application.get();
    return loader != null ? loader : JPypeSupport.class.getClassLoader();
  }

  /** Makes JPype's jar visible, and has Python {@code start} JPype on this thread. */
  static void host(String jar, Function start) {
    // An exit would run JPype's own hook, which crashes a JPype that is still starting.
    JdkInternals.holdingHooks(() -> startAndAdopt(jar, start));
  }

  private static void startAndAdopt(String jar, Function start) {
    // JPype looks for its classes both in the system loader and in that of its Java caller.
    boolean shared =
        Loaders.sees(JPypeSupport.class.getClassLoader(), ClassLoader.getSystemClassLoader());
    if (!shared || !JdkInternals.appendToClassPath(jar)) {
      if (!JdkInternals.appendToBootPath(jar)) {
        throw Failures.packed("JPype's jar could not be added; put it on the class path: " + jar);
      }
      // JPype replaces java.class.path with this setting, which is not its to change.
      String classPath = System.getProperty("java.class.path", "");
      System.setProperty("jpype.class.path", URLEncoder.encode(jar, StandardCharsets.UTF_8));
      try {
        start.call().release();
      } finally {
        System.setProperty("java.class.path", classPath);
      }
    } else {
      start.call().release();
    }
    adopt();
  }

  /** Fits a JPype that has just started to a service. */
  static void adopt() {
    removeHook();
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().equals("Python Reference Queue")) {
        // A full heap would end it, and no Python object that Java holds would be freed again.
        Runnable resume = thread::run;
        thread.setUncaughtExceptionHandler((ended, failure) -> Threads.persist(resume));
      }
    }
  }

  /**
   * Removes JPype's shutdown hook, which interrupts the application's threads and frees what
   * running calls still use. The hooks that Python code adds through JPype still run.
   */
  private static void removeHook() {
    for (Thread hook : JdkInternals.hooks()) {
      Object task = JdkInternals.taskOf(hook);
      if (task != null && task.getClass().getName().startsWith("org.jpype.JPypeContext")) {
        Runtime.getRuntime().removeShutdownHook(hook);
        Runtime.getRuntime()
            .addShutdownHook(new Thread(JPypeSupport::runPythonHooks, "packcall-jpype-hooks"));
        return;
      }
    }
    warn("JPype's shutdown hook was not found, so calls in flight can crash the exit", null);
  }

  private static void runPythonHooks() {
    try {
      Object context = context();
      Object[] hooks = ((List<?>) field(context, "shutdownHooks").get(context)).toArray();
      for (Object hook : hooks) {
        ((Thread) hook).start();
      }
      for (Object hook : hooks) {
        ((Thread) hook).join();
      }
    } catch (ReflectiveOperationException | InterruptedException failure) {
      warn("the shutdown hooks that were added through JPype did not run", failure);
    }
  }

  /** The one step of the removed hook that Python needs if it is to outlive the JVM. */
  static void announceShutdown() {
    try {
      Object context = context();
      Method announce = context.getClass().getDeclaredMethod("onShutdown", long.class);
      announce.setAccessible(true);
      announce.invoke(null, field(context, "context").getLong(context));
    } catch (ReflectiveOperationException failure) {
      // Logging has been shut down by now.
      System.err.println("packcall: JPype could not be told that the JVM has ended: " + failure);
    }
  }

  /** Points JPype at the application's classes. Returns its new loader, or null if unchanged. */
  static Object retarget() {
    try {
      Object context = context();
      Field field = field(context, "classLoader");
      URLClassLoader old = (URLClassLoader) field.get(context);
      if (Loaders.sees(old, applicationLoader())) {
        return null;
      }
      Class<?> type = field.getType();
      Object loader = type.getConstructor(ClassLoader.class).newInstance(applicationLoader());
      for (URL added : old.getURLs()) {
        type.getMethod("addURL", URL.class).invoke(loader, added);
      }
      field.set(context, loader);
      return loader;
    } catch (ReflectiveOperationException | ClassCastException failure) {
      warn("JPype cannot find the application's classes by name; pass JClass a loader", failure);
      return null;
    }
  }

  private static Object context() throws ReflectiveOperationException {
    return Class.forName("org.jpype.JPypeContext", true, ClassLoader.getSystemClassLoader())
        .getMethod("getInstance")
        .invoke(null);
  }

  private static Field field(Object context, String name) throws NoSuchFieldException {
    Field field = context.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  private static void warn(String message, Throwable cause) {
    System.getLogger("org.packcall").log(System.Logger.Level.WARNING, message, cause);
  }

  /**
   * Lets {@code fetch} take the shelf through JPype. It travels as the thread's context loader, the
   * one place that JPype can reach whichever loader holds this class.
   */
  static void offerShelf(Function fetch) {
    Thread thread = Thread.currentThread();
    ClassLoader own = thread.getContextClassLoader();
    thread.setContextClassLoader(new Carrier(own));
    try {
      fetch.call().release();
    } finally {
      thread.setContextClassLoader(own);
    }
  }

  static long shelve(Object value) {
    long key = KEYS.incrementAndGet();
    SHELF.put(key, value);
    return key;
  }

  static Object unshelve(long key) {
    return SHELF.remove(key);
  }

  private static final class Carrier extends ClassLoader implements Supplier<Object> {
    Carrier(ClassLoader parent) {
      super(parent);
    }

    @Override
    public Object get() {
      return SHELF;
    }
  }
}
