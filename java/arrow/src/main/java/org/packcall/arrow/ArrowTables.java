package org.packcall.arrow;

import static org.packcall.internal.Access.API;

import java.util.Objects;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.packcall.Table;

/** Converts between Arrow's vectors and a {@link Table}, with no copy. Safe from any thread. */
public final class ArrowTables {
  private ArrowTables() {}

  /**
   * Shares the vectors' memory, which must not change while the table or Python has it.
   *
   * @param root which may be closed before the table is
   * @return a table, to be closed before the root's allocator
   * @throws IllegalArgumentException for a column of a type that a table lacks
   */
  public static Table toTable(VectorSchemaRoot root) {
    return toTable(root, new DictionaryProvider.MapDictionaryProvider());
  }

  /**
   * As {@link #toTable(VectorSchemaRoot)}, for a root with categories.
   *
   * @param root whose dictionary indexes are 32 bits wide
   * @param dictionaries their values
   * @return the table
   */
  public static Table toTable(VectorSchemaRoot root, DictionaryProvider dictionaries) {
    return API.table(FromVectors.columns(root, dictionaries));
  }

  /**
   * Shares the table's memory. The vectors must not be written to.
   *
   * @param table which may be closed before the root is
   * @param allocator accounts for the memory
   * @return a root, which the caller closes
   * @throws IllegalArgumentException if the table has categories
   */
  public static VectorSchemaRoot toRoot(Table table, BufferAllocator allocator) {
    return ToVectors.root(API.retain(table), allocator, null);
  }

  /**
   * As {@link #toRoot(Table, BufferAllocator)}, for a table with categories.
   *
   * @param table which may be closed before the root is
   * @param allocator accounts for the memory
   * @param dictionaries is given their values, and is closed by the caller
   * @return the root
   */
  public static VectorSchemaRoot toRoot(
      Table table,
      BufferAllocator allocator,
      DictionaryProvider.MapDictionaryProvider dictionaries) {
    return ToVectors.root(
        API.retain(table), allocator, Objects.requireNonNull(dictionaries, "dictionaries"));
  }
}
