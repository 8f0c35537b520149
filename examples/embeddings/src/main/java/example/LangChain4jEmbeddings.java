package example;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.DimensionAwareEmbeddingModel;
import dev.langchain4j.model.output.Response;
import java.util.List;

/** LangChain4j's EmbeddingModel over a packcall model. */
public final class LangChain4jEmbeddings extends DimensionAwareEmbeddingModel {
  private final Embedder embedder;

  /** Takes {@code model.as(Embedder.class)}. */
  public LangChain4jEmbeddings(Embedder embedder) {
    this.embedder = embedder;
  }

  @Override
  public Response<List<Embedding>> embedAll(List<TextSegment> segments) {
    List<String> texts = segments.stream().map(TextSegment::text).toList();
    return Response.from(embedder.embed(texts).stream().map(Embedding::from).toList());
  }
}
