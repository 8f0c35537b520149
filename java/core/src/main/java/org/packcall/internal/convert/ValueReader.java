package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import org.packcall.Function;
import org.packcall.NDArray;
import org.packcall.ObjectRef;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Subclass;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Message;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** A message to plain Java values. */
public final class ValueReader {
  /** A Python enum member: its name for a Java enum, its plain value for anything else. */
  public record Member(String name, Object plain, String typeKey) {}

  final Message in;
  private boolean keepMembers;
  private boolean hasMembers;

  /** Whether Java's values and tensors are given as an {@link Original} and a {@link Loan}. */
  private boolean keepOriginals;

  private boolean readingArgument;
  private List<Loan> loans;

  /** How many containers a {@link Coercion} that reads for itself has entered. */
  private int entered;

  // The schemas of this message. Those beyond the count are kept, since a run of calls tends to
  // return the same classes.
  private RecordValue.Schema[] schemas = new RecordValue.Schema[2];
  private byte[][] schemaTexts = new byte[2][];
  private int schemaCount;

  public ValueReader(Message in) {
    this.in = in;
  }

  public void reset() {
    schemaCount = 0;
  }

  /** If the value is a handle, {@code owned} says whether the user must release it. */
  public TVMValue readValue(boolean owned) {
    byte tag = in.getByte();
    if (tag == Wire.INT) {
      return API.number(in.getLong());
    }
    keepMembers = true;
    hasMembers = false;
    Object value = read(tag, 0, owned);
    return API.holding(hasMembers ? WithEnums.around(value) : value);
  }

  /** An argument of a call from Python. Only an {@link ArgumentCoercion} takes originals. */
  public TVMValue readArgument(boolean withOriginals) {
    keepOriginals = withOriginals;
    readingArgument = true;
    try {
      return readValue(false);
    } finally {
      keepOriginals = readingArgument = false;
    }
  }

  /** Those of the arguments so far; null if there are none. */
  public List<Loan> takeLoans() {
    List<Loan> taken = loans;
    loans = null;
    return taken;
  }

  private Loan borrow(TVMValue source) {
    loans = loans == null ? new ArrayList<>() : loans;
    loans.add(new Loan(source, loans));
    return loans.get(loans.size() - 1);
  }

  public Object readAs(Coercion target) {
    keepMembers = target.isTyped();
    entered = 0;
    if (!in.skipIf(Wire.HANDLE)) {
      return target.read(this);
    }
    Object value = handle(in.getInt(), target.keepsHandle());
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

  /** The next value, for a coercion to convert. Any handle in it is left to the collector. */
  Object readPlain() {
    byte tag = in.getByte();
    return tag == Wire.EXTENSION ? extension(entered + 1, true) : read(tag, entered, false);
  }

  boolean isAt(byte tag) {
    return in.position < in.limit && in.buffer.get(in.position) == tag;
  }

  /** After a list's tag; gives the number of items. */
  int enterList() {
    checkDepth(++entered);
    return in.getCount();
  }

  void leaveList() {
    entered--;
  }

  /** After a record's tag. The fields follow, to be read one by one or by {@link #readFields}. */
  RecordValue.Schema enterRecord() {
    checkDepth(++entered);
    return schema();
  }

  void leaveRecord() {
    if (!in.skipIf(Wire.NONE)) {
      read(entered); // the object's own handle
    }
    entered--;
  }

  /** Reads the rest of the record that has been entered, and leaves it. */
  RecordValue readFields(RecordValue.Schema schema) {
    return record(schema, entered--);
  }

  private static void checkDepth(int depth) {
    if (depth > Wire.MAX_NESTING + 1) {
      throw Wire.malformed("nested too deep");
    }
  }

  private Object read(int depth) {
    return read(in.getByte(), depth, false);
  }

  private Object read(byte tag, int depth, boolean owned) {
    checkDepth(depth);
    if (keepOriginals && tag >= Wire.RECORD) {
      return original(tag, depth);
    }
    return switch (tag) {
      case Wire.NONE -> null;
      case Wire.FALSE -> false;
      case Wire.TRUE -> true;
      case Wire.INT -> Long.valueOf(in.getLong());
      case Wire.FLOAT -> Double.valueOf(Double.longBitsToDouble(in.getLong()));
      case Wire.LATIN1 -> in.getLatin1();
      case Wire.UTF16 -> in.getChars(in.getCount());
      case Wire.BYTES -> in.getBytes(in.getCount());
      case Wire.LIST, Wire.SET -> items(tag, depth + 1);
      case Wire.MAP -> map(depth + 1);
      case Wire.RECORD -> record(schema(), depth + 1);
      case Wire.HANDLE -> handle(in.getInt(), owned);
      case Wire.EXTENSION -> extension(depth + 1, keepMembers || depth == 0);
      default -> throw Wire.malformed("unknown tag");
    };
  }

  /** What is inside a record or an extension is read as always. */
  private Object original(byte tag, int depth) {
    int start = in.position;
    keepOriginals = false;
    try {
      if (tag == Wire.EXTENSION && Original.SCALAR.equals(read(depth + 1))) {
        List<?> pair = pair(read(depth + 1));
        return Original.scalar(pair.get(0), pair.get(1));
      }
      in.position = start;
      Object plain = read(tag, depth, false);
      Object own = tag == Wire.HANDLE ? in.incoming.get(in.buffer.getInt(start)).javaObject : null;
      if (plain instanceof NDArray tensor) {
        return borrow(tensor);
      }
      return own == null ? plain : new Original(own, false, plain);
    } finally {
      keepOriginals = true;
    }
  }

  private static List<?> pair(Object payload) {
    if (payload instanceof List<?> pair && pair.size() == 2) {
      return pair;
    }
    throw Wire.malformed("bad extension");
  }

  private Object bytearray(List<?> pair) {
    if (!(pair.get(0) instanceof byte[] bytes && pair.get(1) instanceof ObjectRef source)) {
      throw Wire.malformed("bad bytearray");
    } else if (readingArgument) {
      return borrow(source).lend(bytes);
    }
    source.release();
    return bytes;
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
        throw mismatch.atKey(Descriptions.key(key));
      }
    }
    return map;
  }

  static Mismatch collision() {
    return new Mismatch("two keys are different in Python but equal in Java, so one would be lost");
  }

  private RecordValue.Schema schema() {
    int index = in.getInt();
    if (index == schemaCount) {
      addSchema();
    } else if (index < 0 || index > schemaCount) {
      throw Wire.malformed("unknown schema");
    }
    return schemas[index];
  }

  private void addSchema() {
    int index = schemaCount;
    if (index == schemas.length) {
      schemas = Arrays.copyOf(schemas, 2 * index);
      schemaTexts = Arrays.copyOf(schemaTexts, 2 * index);
    }
    if (schemaTexts[index] == null || !in.skipIfCounted(schemaTexts[index])) {
      byte[] text = in.getBytes(in.getCount());
      schemas[index] = RecordValue.Schema.parse(new String(text, StandardCharsets.ISO_8859_1));
      schemaTexts[index] = text;
    }
    schemaCount++;
  }

  private RecordValue record(RecordValue.Schema schema, int depth) {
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
    if (name.equals(Original.SCALAR)) {
      return Original.scalar(pair(payload).get(0), pair(payload).get(1)).plain;
    } else if (name.equals(Loan.BYTEARRAY)) {
      return bytearray(pair(payload));
    } else if (!name.equals(ConverterTable.ENUM)) {
      return ConverterTable.decode(name, payload);
    }
    if (payload instanceof List<?> parts
        && parts.size() == 3
        && parts.get(0) instanceof String member
        && parts.get(2) instanceof String typeKey) {
      hasMembers = true;
      return keepMember ? new Member(member, parts.get(1), typeKey) : parts.get(1);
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
      case Wire.TENSOR -> API.tensor(in.scope, (Storage) held, handle.tensor, owned);
      case Wire.FUNCTION -> API.remoteFunction(in.scope, held, handle.name, owned);
      case Wire.MODULE -> API.module(in.scope, held, handle.name, owned);
      default ->
          API.object(in.scope, held, handle.name, handle.kind == Wire.CALLABLE_OBJECT, owned);
    };
  }

  private Object javaObject(Object object, boolean owned) {
    if (object instanceof Function.Callback callback) {
      return API.localFunction(callback, in.scope, owned);
    }
    if (object instanceof Subclass.Self self) {
      return self.object();
    }
    // Through JPype, Python can also send Java's own handles and boxes.
    return object instanceof TVMValue
        ? PlainValues.normalize(object, owned)
        : PlainValues.unwrap(object);
  }
}
