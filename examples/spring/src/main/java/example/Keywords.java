package example;

import java.util.List;

/** Implemented by the resource python/keywords.py. */
public interface Keywords {
  /** A word, and how often it occurs. */
  record Keyword(String word, int count) {}

  /** Gives the most frequent words; calls {@code most_frequent}. */
  List<Keyword> mostFrequent(String text, int limit);
}
