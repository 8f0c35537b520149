import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.packcall.Python;

/** Runs undeployed.Shop in loaders of its own, and waits for them to be collected. */
public final class Undeploy {
  private static final String LEAVE =
      """
      import weakref
      callbacks, given = [], []
      def leave(callback):
          function = lambda: None
          given.append(weakref.ref(function))
          callbacks.append(callback)
          callback(function)
      def call_last():
          try:
              return f'closed {callbacks[1](len)}'
          except RuntimeError as error:
              return str(error)
      """;

  public static void main(String[] args) throws Exception {
    // The JDK's thread that waits for processes would keep its maker's loader for a minute.
    new ProcessBuilder("true").start().waitFor();
    URL[] path = {Path.of(args[0]).toUri().toURL(), Path.of(args[1]).toUri().toURL()};
    List<ClassLoader> loaders = new ArrayList<>(List.of(deploy("shared", path)));
    Python py = Python.start();
    py.exec(LEAVE);
    for (String layout : List.of("own jar", "own jar", "workers")) {
      loaders.add(deploy(layout, path));
    }
    System.out.println(py.eval("call_last()"));

    var watched = loaders.stream().map(WeakReference::new).toList();
    loaders.clear();
    long end = System.nanoTime() + 90_000_000_000L;
    while (watched.stream().anyMatch(each -> !each.refersTo(null)) && System.nanoTime() < end) {
      System.gc();
      Thread.sleep(500);
    }
    System.out.println("unloaded " + watched.stream().filter(each -> each.refersTo(null)).count());

    deploy("own jar", path);
    System.out.println(py.eval("call_last()"));
    System.out.println(py.eval("f'freed {[each() is None for each in given[:2]]}'"));
  }

  private static ClassLoader deploy(String layout, URL[] path) throws Exception {
    ClassLoader system = ClassLoader.getSystemClassLoader();
    try (URLClassLoader loader =
        new URLClassLoader(path, layout.equals("shared") ? system : system.getParent())) {
      Thread.currentThread().setContextClassLoader(loader);
      Class<?> shop = loader.loadClass("undeployed.Shop");
      System.out.println(shop.getMethod("run", String.class).invoke(null, layout));
      return loader;
    } finally {
      Thread.currentThread().setContextClassLoader(system);
    }
  }
}
