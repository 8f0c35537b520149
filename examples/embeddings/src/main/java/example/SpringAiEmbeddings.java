package example;

import java.util.List;
import java.util.stream.IntStream;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.Embedding;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.embedding.EmbeddingRequest;
import org.springframework.ai.embedding.EmbeddingResponse;

/** Spring AI's EmbeddingModel over a packcall model. */
public final class SpringAiEmbeddings implements EmbeddingModel {
  private final Embedder embedder;

  /** Takes {@code model.as(Embedder.class)}. */
  public SpringAiEmbeddings(Embedder embedder) {
    this.embedder = embedder;
  }

  @Override
  public EmbeddingResponse call(EmbeddingRequest request) {
    List<float[]> vectors = embedder.embed(request.getInstructions());
    return new EmbeddingResponse(
        IntStream.range(0, vectors.size())
            .mapToObj(i -> new Embedding(vectors.get(i), i))
            .toList());
  }

  @Override
  public float[] embed(Document document) {
    return embed(document.getText());
  }
}
