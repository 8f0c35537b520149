import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.packcall.BatchedFunction;
import org.packcall.Batching;
import org.packcall.Model;
import org.packcall.Python;
import org.packcall.Registry;

/** Two applications side by side, each with its own copy of packcall's jar. */
public final class Neighbours {
  /** Given the jar, and the folder of this class. */
  @SuppressWarnings("unchecked")
  public static void main(String[] args) throws Exception {
    URL[] path = {Path.of(args[0]).toUri().toURL(), Path.of(args[1]).toUri().toURL()};
    Function<String, ?>[] apps = (Function<String, ?>[]) new Function<?, ?>[2];
    for (int i = 0; i < apps.length; i++) {
      ClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
      apps[i] =
          (Function<String, ?>)
              loader.loadClass("Neighbours$App").getConstructor(int.class).newInstance(i);
    }
    System.out.println(apps[0].apply("a") + " " + apps[1].apply("a"));
    ((AutoCloseable) apps[0]).close();
    System.out.println(apps[1].apply("b"));
    ((AutoCloseable) apps[1]).close();
  }

  /** Serves a model, a batched function and a named function, which all tell its number. */
  public static final class App implements Function<String, Object>, AutoCloseable {
    private final Python py = Python.start();
    private final String name;
    private final Model model;
    private final BatchedFunction batched;
    private final Registry operators;

    public App(int number) {
      name = "app" + number;
      py.exec("def %s(texts): return [text + '%d' for text in texts]".formatted(name, number));
      model = Model.load(py, "__main__:" + name);
      batched = BatchedFunction.of(py, "__main__:" + name, Batching.defaults());
      py.register(name, arguments -> number);
      operators = new Registry(py, name);
    }

    @Override
    public Object apply(String text) {
      return List.of(
          model.call(Map.of("texts", List.of(text))).get("output"),
          batched.call(List.of(text)).asList(),
          py.require(name).call().asLong());
    }

    /** Its Python goes first, ahead of what was made from it. */
    @Override
    public void close() {
      py.close();
      model.close();
      batched.close();
      operators.close();
    }
  }
}
