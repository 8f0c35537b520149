package org.packcall.internal.convert;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.packcall.internal.convert.ValueReader.Member;

/**
 * A container with members of Python enums in it, read before any type was asked for. {@code named}
 * has the members, for a type that may want enums, and {@code plain} has their values.
 */
public record WithEnums(Object named, Object plain) {
  /** The value itself, if it is a member or has none that a user could see. */
  static Object around(Object named) {
    Object plain = named instanceof Member ? named : strip(named);
    return plain == named ? named : new WithEnums(named, plain);
  }

  /** Puts each member's value in its place. Only containers that change are copied. */
  public static Object strip(Object value) {
    boolean isContainer = value instanceof Collection || value instanceof Map;
    return isContainer
        ? strip(value, Collections.newSetFromMap(new IdentityHashMap<>()))
        : Coercions.unwrap(value);
  }

  /** {@code seen} is for Java's own containers, which come home whole and may hold themselves. */
  private static Object strip(Object value, Set<Object> seen) {
    if (value instanceof RecordValue record) {
      Object[] fields = record.fields.clone();
      boolean changed = false;
      for (int i = 0; i < fields.length; i++) {
        // A RecordValue hides its own members.
        fields[i] = fields[i] instanceof Member ? fields[i] : strip(fields[i], seen);
        changed |= fields[i] != record.fields[i];
      }
      return changed ? new RecordValue(record.schema, fields, record.original) : record;
    }
    if ((value instanceof ArrayList || value instanceof LinkedHashSet) && seen.add(value)) {
      Collection<Object> copy = value instanceof Set ? new LinkedHashSet<>() : new ArrayList<>();
      boolean changed = false;
      for (Object item : (Collection<?>) value) {
        Object plain = strip(item, seen);
        changed |= plain != item;
        copy.add(plain);
      }
      return changed ? checked(copy, copy.size() == ((Collection<?>) value).size()) : value;
    }
    if (value instanceof LinkedHashMap<?, ?> map && seen.add(map)) {
      Map<Object, Object> copy = new LinkedHashMap<>();
      boolean changed = false;
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        Object key = strip(entry.getKey(), seen);
        Object item = strip(entry.getValue(), seen);
        changed |= key != entry.getKey() || item != entry.getValue();
        copy.put(key, item);
      }
      return changed ? checked(copy, copy.size() == map.size()) : map;
    }
    return Coercions.unwrap(value);
  }

  private static Object checked(Object copy, boolean isWhole) {
    if (!isWhole) {
      throw ValueReader.collision();
    }
    return copy;
  }
}
