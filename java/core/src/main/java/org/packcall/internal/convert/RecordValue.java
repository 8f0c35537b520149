package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.nio.charset.StandardCharsets;
import java.util.AbstractMap;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.packcall.ObjectRef;

/** A Python dataclass or model: a read-only map of its fields that remembers the object. */
public final class RecordValue extends AbstractMap<String, Object> {
  /** {@code typeKeys} has the key of the class itself, then those of its typed ancestors. */
  record Schema(List<String> typeKeys, List<String> names) {
    private static final Map<String, Schema> KNOWN = new ConcurrentHashMap<>();

    /** {@code raw} holds UTF-8 bytes, one a char. */
    static Schema parse(String raw) {
      Schema known = KNOWN.get(raw);
      if (known == null) {
        String text = new String(raw.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8);
        List<String> parts = List.of(text.split("\0", -1));
        known = new Schema(List.of(parts.get(0).split("\1")), parts.subList(1, parts.size()));
        if (KNOWN.size() > 2048) {
          KNOWN.clear();
        }
        KNOWN.put(raw, known);
      }
      return known;
    }

    String typeKey() {
      return typeKeys.get(0);
    }
  }

  final Schema schema;
  final Object[] fields;

  /** Null if Java asked for the fields alone. */
  public final ObjectRef original;

  RecordValue(Schema schema, Object[] fields, ObjectRef original) {
    this.schema = schema;
    this.fields = fields;
    this.original = original;
  }

  Object forSending() {
    return original != null && !API.claim(original).released ? original : new LinkedHashMap<>(this);
  }

  @Override
  public boolean containsKey(Object name) {
    return name != null && schema.names().contains(name);
  }

  @Override
  public Object get(Object name) {
    int index = name == null ? -1 : schema.names().indexOf(name);
    return index < 0 ? null : Coercions.unwrap(fields[index]);
  }

  @Override
  public Set<Entry<String, Object>> entrySet() {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < fields.length; i++) {
      map.put(schema.names().get(i), Coercions.unwrap(fields[i]));
    }
    return Collections.unmodifiableMap(map).entrySet();
  }
}
