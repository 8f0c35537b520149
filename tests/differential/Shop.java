import java.math.BigDecimal;
import java.net.URI;
import java.time.LocalDate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A Java object with a member of each kind that Python may use. */
public final class Shop implements Iterable<String>, AutoCloseable {
  public static final int LIMIT = 3;
  public final List<String> items = new ArrayList<>(List.of("tea", "jam", "pie"));
  public int visits;
  public String note;

  private final Map<Integer, String> byId = new HashMap<>(Map.of(1, "tea", 2, "jam"));
  private final int[] scores = {3, 1, 2};
  private int closes;

  /** The objects that a program's Python code gets, by name. */
  public static Map<String, Object> everything() {
    return new TreeMap<>(
        Map.of(
            "shop", new Shop(),
            "uri", URI.create("s3://bucket/key"),
            "day", java.sql.Date.valueOf("2024-01-01"),
            "same_day", java.sql.Date.valueOf("2024-01-01"),
            "later_day", java.sql.Date.valueOf("2025-01-01"),
            "nothing", new HashMap<>().values(),
            "queue", new ArrayDeque<>(List.of(1L, 2L)),
            "builder", new StringBuilder("ab")));
  }

  public Map<Integer, String> byId() {
    return byId;
  }

  public int[] scores() {
    return scores;
  }

  public String[] labels() {
    return new String[] {"a", null};
  }

  public byte[] code() {
    return new byte[] {65, 66};
  }

  public char[] initials() {
    return new char[] {'a', 'b'};
  }

  public Kinds.Colour colour() {
    return Kinds.Colour.RED;
  }

  public Kinds.Credit credit() {
    return new Kinds.Credit(5);
  }

  public BigDecimal price() {
    return new BigDecimal("1.50");
  }

  public LocalDate opened() {
    return LocalDate.of(2020, 2, 29);
  }

  public Optional<String> motto() {
    return Optional.empty();
  }

  public Enumeration<String> listing() {
    return Collections.enumeration(items);
  }

  public Stream<String> stream() {
    return items.stream();
  }

  public short aisle() {
    return 2;
  }

  public int count() {
    return 1;
  }

  public long total() {
    return 1;
  }

  public float weight() {
    return 0.1f;
  }

  public double volume() {
    return 0.1;
  }

  public char grade() {
    return 'a';
  }

  public Integer firstId() {
    return 1;
  }

  public Float discount() {
    return 0.1f;
  }

  public boolean isOpen() {
    return closes == 0;
  }

  public String print() {
    return "printed";
  }

  public void fail() throws java.io.IOException {
    throw new java.io.IOException("closed", new IllegalStateException("late"));
  }

  // Each tells which overload was chosen.
  public String width(int value) {
    return "int " + value;
  }

  public String width(long value) {
    return "long " + value;
  }

  public String width(float value) {
    return "float " + value;
  }

  public String width(double value) {
    return "double " + value;
  }

  public String boxing(int value) {
    return "int " + value;
  }

  public String boxing(Long value) {
    return "Long " + value;
  }

  public String boxing(Float value) {
    return "Float " + value;
  }

  public String general(int value) {
    return "int " + value;
  }

  public String general(Object value) {
    return "Object " + Kinds.show(value);
  }

  public String specific(Object value) {
    return "Object";
  }

  public String specific(CharSequence value) {
    return "CharSequence";
  }

  public String specific(String value) {
    return "String";
  }

  public String specific(Iterable<?> value) {
    return "Iterable";
  }

  public String specific(java.util.Collection<?> value) {
    return "Collection";
  }

  public String specific(java.util.Date value) {
    return "Date";
  }

  public String array(int[] values) {
    return "int" + Arrays.toString(values);
  }

  public String array(long[] values) {
    return "long" + Arrays.toString(values);
  }

  public String array(float[] values) {
    return "float" + Arrays.toString(values);
  }

  public String array(double[] values) {
    return "double" + Arrays.toString(values);
  }

  public String many(Object... values) {
    return values == null ? "no array" : Kinds.show(Arrays.asList(values));
  }

  @Override
  public Iterator<String> iterator() {
    return items.iterator();
  }

  @Override
  public void close() {
    closes++;
  }

  @Override
  public String toString() {
    return Arrays.asList(items, visits, note, byId, Arrays.toString(scores), closes).toString();
  }
}
