import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Iterator;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.packcall.Keyword;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.Python;

/** Streams a language model's tokens to HTTP clients: POST a prompt to the printed address. */
public final class TokenService {
  private static final int MAX_PROMPT_BYTES = 4096;
  private static final int MAX_TOKENS = 20;

  interface Generator {
    Stream<String> tokens(String prompt, @Keyword("max_new_tokens") int limit);
  }

  private TokenService() {}

  /**
   * Runs until it is stopped.
   *
   * @param args none
   * @throws IOException if no port can be opened
   */
  public static void main(String[] args) throws IOException {
    ModelSource source =
        ModelSource.of("distilbert/distilgpt2")
            .option("task", "text-generation")
            .option("do_sample", false)
            .option("handle_long_generation", "hole"); // keeps the end of a long prompt
    Python py = Python.builder().workers(1).start();
    Generator generator = Model.load(py, source).as(Generator.class);
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.setExecutor(Executors.newFixedThreadPool(8));
    server.createContext("/", exchange -> answer(generator, exchange));
    server.start();
    System.out.println("http://127.0.0.1:" + server.getAddress().getPort() + "/");
  }

  private static void answer(Generator generator, HttpExchange exchange) throws IOException {
    try (exchange) {
      byte[] prompt = exchange.getRequestBody().readNBytes(MAX_PROMPT_BYTES + 1);
      if (prompt.length == 0 || prompt.length > MAX_PROMPT_BYTES) {
        byte[] reason =
            ("POST a prompt of 1 to " + MAX_PROMPT_BYTES + " bytes\n")
                .getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(400, reason.length);
        exchange.getResponseBody().write(reason);
        return;
      }
      exchange.getResponseHeaders().set("Content-Type", "text/plain; charset=utf-8");
      exchange.sendResponseHeaders(200, 0);
      OutputStream body = exchange.getResponseBody();
      // If the client leaves, the write throws, and closing the stream stops the generator.
      try (Stream<String> tokens =
          generator.tokens(new String(prompt, StandardCharsets.UTF_8), MAX_TOKENS)) {
        for (Iterator<String> next = tokens.iterator(); next.hasNext(); ) {
          body.write(next.next().getBytes(StandardCharsets.UTF_8));
          body.flush();
        }
      }
    }
  }
}
