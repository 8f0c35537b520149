package example;

import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.store.embedding.EmbeddingSearchRequest;
import dev.langchain4j.store.embedding.inmemory.InMemoryEmbeddingStore;
import java.util.List;
import org.packcall.Model;
import org.packcall.ModelSource;
import org.packcall.Python;
import org.springframework.ai.document.Document;
import org.springframework.ai.vectorstore.SimpleVectorStore;

/** Searches each framework's own vector store, with one model behind both. */
public final class Main {
  private static final List<String> DOCUMENTS =
      List.of("Green tea is steeped briefly.", "The train leaves at noon.", "Owls hunt at night.");

  private Main() {}

  /** Prints the best document for a question, from each store. */
  public static void main(String[] args) {
    ModelSource source = ModelSource.of("Xenova/all-MiniLM-L6-v2").option("task", "embed");
    try (Python py = Python.start();
        Model model = Model.load(py, source)) {
      Embedder embedder = model.as(Embedder.class);
      System.out.println("LangChain4j: " + withLangChain4j(embedder, "nocturnal birds"));
      System.out.println("Spring AI: " + withSpringAi(embedder, "railway timetable"));
    }
  }

  private static String withLangChain4j(Embedder embedder, String question) {
    var embeddings = new LangChain4jEmbeddings(embedder);
    var store = new InMemoryEmbeddingStore<TextSegment>();
    List<TextSegment> segments = DOCUMENTS.stream().map(TextSegment::from).toList();
    store.addAll(embeddings.embedAll(segments).content(), segments);
    var request =
        EmbeddingSearchRequest.builder().queryEmbedding(embeddings.embed(question).content());
    return store.search(request.build()).matches().get(0).embedded().text();
  }

  private static String withSpringAi(Embedder embedder, String question) {
    var store = SimpleVectorStore.builder(new SpringAiEmbeddings(embedder)).build();
    store.add(DOCUMENTS.stream().map(Document::new).toList());
    return store.similaritySearch(question).get(0).getText();
  }
}
