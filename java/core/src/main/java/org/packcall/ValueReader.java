package org.packcall;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;

/** A message to plain Java values. */
final class ValueReader {
  /** A Python enum member: its name for a Java enum, its plain value for anything else. */
  record Member(String name, Object plain) {}

  private final Message in;
  private final List<RecordValue.Schema> schemas = new ArrayList<>();
  private boolean keepMembers;

  // A run of calls tends to return one class.
  private byte[] lastSchemaText;
  private RecordValue.Schema lastSchema;

  ValueReader(Message in) {
    this.in = in;
  }

  void reset() {
    if (!schemas.isEmpty()) {
      schemas.clear();
    }
  }

  /** If the value is a handle, {@code owned} says whether the user must release it. */
  TVMValue readValue(boolean owned) {
    byte tag = in.getByte();
    if (tag == Wire.INT) {
      return new TVMValue(in.getLong());
    }
    keepMembers = false;
    return TVMValue.holding(read(tag, 0, owned));
  }

  Object readAs(Coercion target) {
    keepMembers = target.isTyped();
    Object value = read(in.getByte(), 0, target.keepsHandle());
    if (!(value instanceof TVMValue handle)) {
      return target.convert(value);
    }
    Object converted = null;
    try {
      return converted = target.convert(value);
    } finally {
      // A tensor that was copied to an array, say, or that did not fit.
      if (converted == null || target.copiesHandle()) {
        handle.release();
      }
    }
  }

  private Object read(int depth) {
    return read(in.getByte(), depth, false);
  }

  private Object read(byte tag, int depth, boolean owned) {
    if (depth > Wire.MAX_NESTING + 1) {
      throw Wire.malformed("nested too deep");
    }
    return switch (tag) {
      case Wire.NONE -> null;
      case Wire.FALSE -> false;
      case Wire.TRUE -> true;
      case Wire.INT -> Long.valueOf(in.getLong());
      case Wire.FLOAT -> Double.valueOf(Double.longBitsToDouble(in.getLong()));
      case Wire.LATIN1 -> latin1();
      case Wire.UTF16 -> in.getChars(in.getCount());
      case Wire.BYTES -> in.getBytes(in.getCount());
      case Wire.LIST, Wire.SET -> items(tag, depth + 1);
      case Wire.MAP -> map(depth + 1);
      case Wire.RECORD -> record(depth + 1);
      case Wire.HANDLE -> handle(in.getInt(), owned);
      case Wire.EXTENSION -> extension(depth + 1, keepMembers || depth == 0);
      default -> throw Wire.malformed("unknown tag");
    };
  }

  private String latin1() {
    return new String(in.getBytes(in.getCount()), StandardCharsets.ISO_8859_1);
  }

  private Collection<Object> items(byte tag, int depth) {
    int count = in.getCount();
    Collection<Object> items = tag == Wire.SET ? new LinkedHashSet<>() : new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      try {
        if (!items.add(read(depth))) {
          throw collision();
        }
      } catch (Mismatch mismatch) {
        throw mismatch.atIndex(i);
      }
    }
    return items;
  }

  private Map<Object, Object> map(int depth) {
    int count = in.getCount();
    Map<Object, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < count; i++) {
      Object key = read(depth);
      try {
        map.put(key, read(depth));
        if (map.size() == i) {
          throw collision();
        }
      } catch (Mismatch mismatch) {
        throw mismatch.atKey(key);
      }
    }
    return map;
  }

  private static Mismatch collision() {
    return new Mismatch("two keys are different in Python but equal in Java, so one would be lost");
  }

  private RecordValue.Schema schema(byte[] text) {
    if (!Arrays.equals(text, lastSchemaText)) {
      lastSchema = RecordValue.Schema.parse(new String(text, StandardCharsets.ISO_8859_1));
      lastSchemaText = text;
    }
    return lastSchema;
  }

  private RecordValue record(int depth) {
    int index = in.getInt();
    if (index == schemas.size()) {
      schemas.add(schema(in.getBytes(in.getCount())));
    } else if (index < 0 || index > schemas.size()) {
      throw Wire.malformed("unknown schema");
    }
    RecordValue.Schema schema = schemas.get(index);
    Object[] fields = new Object[schema.names().size()];
    for (int i = 0; i < fields.length; i++) {
      try {
        // A field may yet be wanted as an enum; RecordValue hides the Member from anyone else.
        byte tag = in.getByte();
        fields[i] = tag == Wire.EXTENSION ? extension(depth + 1, true) : read(tag, depth, false);
      } catch (Mismatch mismatch) {
        throw mismatch.atField(schema.names().get(i));
      }
    }
    return new RecordValue(schema, fields, read(depth) instanceof ObjectRef ref ? ref : null);
  }

  private Object extension(int depth, boolean keepMember) {
    if (!(read(depth) instanceof String name)) {
      throw Wire.malformed("bad extension");
    }
    Object payload = read(depth);
    if (!name.equals(Converters.ENUM)) {
      return Converters.decode(name, payload);
    }
    if (payload instanceof List<?> pair
        && pair.size() == 2
        && pair.get(0) instanceof String member) {
      return keepMember ? new Member(member, pair.get(1)) : pair.get(1);
    }
    throw Wire.malformed("bad enum");
  }

  private Object handle(int index, boolean owned) {
    Message.Incoming handle =
        index >= 0 && index < in.incoming.size() ? in.incoming.get(index) : null;
    if (handle != null && handle.javaObject != null) {
      return javaObject(handle.javaObject, owned);
    }
    if (handle == null || handle.held == null) {
      throw Wire.malformed("stale handle");
    }
    Counted held = handle.held;
    handle.held = null;
    handle.owned = owned;
    return switch (handle.kind) {
      case Wire.TENSOR -> new NDArray(in.scope, (Storage) held, handle.tensor, owned);
      case Wire.FUNCTION -> Function.remote(in.scope, held, handle.name, owned);
      case Wire.MODULE -> new Module(in.scope, held, handle.name, owned);
      default ->
          new ObjectRef(in.scope, held, handle.name, handle.kind == Wire.CALLABLE_OBJECT, owned);
    };
  }

  private Object javaObject(Object object, boolean owned) {
    if (object instanceof Function.Callback callback) {
      return Function.local(callback, in.scope, owned);
    }
    // Through JPype, Python can also send Java's own handles and boxes.
    return object instanceof TVMValue
        ? PlainValues.normalize(object, owned)
        : PlainValues.unwrap(object);
  }
}
