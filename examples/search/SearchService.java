import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.packcall.Function;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.Python;

/**
 * Semantic search on loopback: Java serves and ranks, and Python runs the model.
 *
 * <p>Usage: {@code packcall java SearchService.java FOLDER [PORT]}, where FOLDER holds
 * documents.txt.
 */
public final class SearchService {
  private static final int REQUEST_THREADS = 4;
  private static final int HITS = 3;
  private static final int BATCH_SIZE = 8;
  private static final int MAX_BODY_BYTES = 1 << 20;

  private interface Embedder {
    List<float[]> embed(List<String> texts);
  }

  private final Embedder embedder;
  private final Function toJson;
  private final List<String> documents;
  private final List<float[]> index;

  private SearchService(Python py, List<String> documents) {
    ModelSource source = ModelSource.of("Xenova/all-MiniLM-L6-v2").option("task", "embed");
    // The request threads supply the parallelism.
    this.embedder = Model.load(py, source.option("threads", 1)).as(Embedder.class);
    this.toJson = py.function("json", "dumps");
    this.documents = documents;
    this.index = embed(documents, "Indexed");
  }

  /** One vector for each text, with a line of progress after each batch. */
  private List<float[]> embed(List<String> texts, String verb) {
    List<float[]> vectors = new ArrayList<>();
    while (vectors.size() < texts.size()) {
      int end = Math.min(vectors.size() + BATCH_SIZE, texts.size());
      vectors.addAll(embedder.embed(texts.subList(vectors.size(), end)));
      System.out.println(verb + " " + end + " of " + texts.size());
    }
    return vectors;
  }

  /** {@code GET /search?q=TEXT} gives the nearest documents, best first. */
  private Object search(HttpExchange request) {
    float[] query = embedder.embed(List.of(parameter(request, "q"))).get(0);
    List<Hit> hits = new ArrayList<>();
    for (int row = 0; row < documents.size(); row++) {
      double cosine = 0;
      for (int i = 0; i < query.length; i++) {
        cosine += query[i] * index.get(row)[i];
      }
      hits.add(new Hit(documents.get(row), cosine));
    }
    return hits.stream()
        .sorted(Comparator.comparingDouble(Hit::score).reversed())
        .limit(HITS)
        .map(hit -> Map.of("text", hit.text(), "score", hit.score()))
        .toList();
  }

  /** {@code POST /embed} gives a vector for each line of the body. */
  private Object embedLines(HttpExchange request) throws IOException {
    byte[] body = request.getRequestBody().readNBytes(MAX_BODY_BYTES + 1);
    if (body.length > MAX_BODY_BYTES) {
      throw new BadRequest(413, "Send at most " + MAX_BODY_BYTES + " bytes");
    }
    return embed(lines(new String(body, UTF_8)), "Embedded").stream()
        .map(vector -> IntStream.range(0, vector.length).mapToObj(i -> vector[i]).toList())
        .toList();
  }

  private Object route(HttpExchange request) throws IOException {
    return switch (request.getRequestMethod() + " " + request.getRequestURI().getPath()) {
      case "GET /search" -> search(request);
      case "POST /embed" -> embedLines(request);
      default -> throw new BadRequest(404, "Use GET /search?q=TEXT or POST /embed");
    };
  }

  private void handle(HttpExchange request) throws IOException {
    try (request) {
      try {
        reply(request, 200, route(request));
      } catch (BadRequest e) {
        reply(request, e.status, Map.of("error", e.getMessage()));
      } catch (RuntimeException e) {
        e.printStackTrace(); // with the Python frames, if Python raised it
        reply(request, 500, Map.of("error", e.toString()));
      }
    }
  }

  private void reply(HttpExchange request, int status, Object value) throws IOException {
    byte[] body = toJson.call(value).asString().getBytes(UTF_8);
    request.getResponseHeaders().set("Content-Type", "application/json");
    request.sendResponseHeaders(status, body.length);
    request.getResponseBody().write(body);
  }

  private static String parameter(HttpExchange request, String name) {
    String query = request.getRequestURI().getRawQuery();
    for (String pair : query == null ? new String[0] : query.split("&")) {
      String[] parts = pair.split("=", 2);
      if (parts.length == 2 && parts[0].equals(name) && !parts[1].isEmpty()) {
        return URLDecoder.decode(parts[1], UTF_8);
      }
    }
    throw new BadRequest(400, "Add the parameter " + name + ", as in ?" + name + "=TEXT");
  }

  private static List<String> lines(String text) {
    return text.replace("\uFEFF", "").lines().map(String::strip).filter(s -> !s.isEmpty()).toList();
  }

  /** Lets the requests in flight finish, and takes no more. */
  private static void drain(HttpServer server, ExecutorService threads) {
    threads.shutdown();
    try {
      System.out.println(threads.awaitTermination(60, TimeUnit.SECONDS) ? "Stopped" : "Gave up");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    server.stop(0);
  }

  /** Indexes the documents, then serves until SIGTERM or Ctrl-C. */
  public static void main(String[] args) throws IOException {
    if (args.length < 1 || args.length > 2) {
      System.err.println("Usage: packcall java SearchService.java FOLDER [PORT]");
      System.exit(2);
    }
    Path folder = Path.of(args[0]);
    int port = args.length > 1 ? Integer.parseInt(args[1]) : 0;
    List<String> documents = lines(Files.readString(folder.resolve("documents.txt")));
    SearchService service = new SearchService(Python.start(), documents);

    // Without this, each reply's body waits 40 ms for the acknowledgement of its header.
    System.setProperty("sun.net.httpserver.nodelay", "true");
    InetAddress loopback = InetAddress.getByName("127.0.0.1");
    HttpServer server = HttpServer.create(new InetSocketAddress(loopback, port), 0);
    ExecutorService threads = Executors.newFixedThreadPool(REQUEST_THREADS);
    server.setExecutor(threads);
    server.createContext("/", service::handle);
    server.start();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> drain(server, threads), "drain"));
    System.out.println("Listening on http://127.0.0.1:" + server.getAddress().getPort());
  }

  private record Hit(String text, double score) {}

  private static final class BadRequest extends RuntimeException {
    private static final long serialVersionUID = 1;
    final int status;

    BadRequest(int status, String message) {
      super(message);
      this.status = status;
    }
  }
}
