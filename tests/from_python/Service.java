import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.ref.WeakReference;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.packcall.Gateway;

/** Opens a gateway if it is given a path, and answers each line of input with one of output. */
public final class Service {
  private static final List<WeakReference<Object>> LENT = new ArrayList<>();

  private Service() {}

  public static void main(String[] args) throws Exception {
    Gateway gateway = args.length == 0 ? null : open(Path.of(args[0]));
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    System.out.println("ready");
    for (String line; (line = input.readLine()) != null; ) {
      try {
        System.out.println(answer(gateway, line));
      } catch (RuntimeException failure) {
        System.out.println(failure.getClass().getSimpleName());
      }
    }
  }

  private static Object answer(Gateway gateway, String line) {
    switch (line) {
      case "names":
        return gateway.listNames();
      case "lent":
        System.gc();
        return LENT.stream().filter(each -> !each.refersTo(null)).count();
      case "close":
        gateway.close();
        return "closed";
      default:
        try (var result = gateway.getFunction(line).call("tea")) {
          return result.toString();
        }
    }
  }

  private static Gateway open(Path socket) {
    Gateway gateway = Gateway.listen(socket).timeout(Duration.ofSeconds(1));
    gateway.export("shop", new Shop(String::length));
    gateway.register("echo", args -> args[0]);
    gateway.register("apply", args -> args[0].asFunction().call(args[1]));
    gateway.register(
        "lend",
        args -> {
          Object lent = new Shop.Shelf();
          LENT.add(new WeakReference<>(lent));
          return lent;
        });
    return gateway;
  }
}
