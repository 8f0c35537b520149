package example;

import java.util.List;

/** What a model with the task "embed" is bound to. */
public interface Embedder {
  /** Gives a vector for each text. */
  List<float[]> embed(List<String> texts);
}
