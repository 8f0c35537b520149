import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.packcall.Python;

/** Runs a Python file in the Java host, with the other arguments in sys.argv. */
public final class RunScript {
  public static void main(String[] args) throws Exception {
    Python py = Python.start();
    py.eval("lambda args: setattr(__import__('sys'), 'argv', args)")
        .asFunction()
        .call(List.of(args));
    py.exec(Files.readString(Path.of(args[0])));
  }
}
