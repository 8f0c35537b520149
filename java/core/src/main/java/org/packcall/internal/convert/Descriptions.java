package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.math.BigInteger;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import org.packcall.ObjectRef;
import org.packcall.internal.wire.Mismatch;

/** Values in a few words, for messages. */
public final class Descriptions {
  private Descriptions() {}

  public static String describe(Object plain) {
    if (plain instanceof ObjectRef ref) {
      return "a Python " + API.typeName(ref);
    } else if (plain instanceof RecordValue record) {
      return record.schema.typeKey();
    } else if (plain instanceof Long || plain instanceof BigInteger) {
      return "int (long)";
    } else if (plain instanceof Double) {
      return "float (double)";
    } else if (plain instanceof Boolean) {
      return "bool (boolean)";
    } else if (plain instanceof String) {
      return "str (String)";
    } else if (plain instanceof Collection<?> || plain instanceof Map<?, ?>) {
      return plain instanceof Map
          ? "dict (Map)"
          : plain instanceof Set ? "set (Set)" : "list (List)";
    }
    return plain == null ? "None (null)" : plain.getClass().getSimpleName();
  }

  public static String preview(Object value) {
    boolean simple =
        value instanceof Number
            || value instanceof Boolean
            || value instanceof String
            || value instanceof Enum;
    String text = simple ? value.toString() : describe(value);
    return text.length() > 60 ? text.substring(0, 60) + "..." : text;
  }

  public static Mismatch expected(String wanted, Object value) {
    return new Mismatch("expected " + wanted + ", got " + describe(value));
  }

  /** A map's key, as it stands between brackets in the route of a {@link Mismatch}. */
  static String key(Object key) {
    return key instanceof String ? '"' + preview(key) + '"' : preview(key);
  }
}
