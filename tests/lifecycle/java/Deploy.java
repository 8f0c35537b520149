import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A small application server. Its arguments are a layout, packcall's jar and applications' jars,
 * each with a class {@code shop.App} that is Runnable and AutoCloseable.
 */
public final class Deploy {
  public static void main(String[] args) throws Exception {
    String layout = args[0];
    ClassLoader parent =
        layout.equals("isolated")
            ? ClassLoader.getPlatformClassLoader()
            : ClassLoader.getSystemClassLoader();
    List<Runnable> deployed = new ArrayList<>();
    for (int i = 2; i < args.length; i++) {
      URLClassLoader loader = new URLClassLoader(new URL[] {url(args[i]), url(args[1])}, parent);
      Thread.currentThread().setContextClassLoader(loader);
      Runnable app = (Runnable) loader.loadClass("shop.App").getConstructor().newInstance();
      app.run();
      if (layout.equals("siblings")) {
        deployed.add(app);
      } else {
        ((AutoCloseable) app).close();
        loader.close();
      }
    }
    deployed.forEach(Runnable::run);
  }

  private static URL url(String jar) throws Exception {
    return Path.of(jar).toUri().toURL();
  }
}
