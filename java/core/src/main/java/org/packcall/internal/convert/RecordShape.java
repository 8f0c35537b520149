package org.packcall.internal.convert;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.WeakReference;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.packcall.GlobalPool2DAttrs;
import org.packcall.PythonName;
import org.packcall.TypeKey;
import org.packcall.internal.Failures;
import org.packcall.internal.util.OwnMethods;
import org.packcall.internal.util.PerClass;
import org.packcall.internal.wire.Mismatch;

/** How a record class is taken apart and put together. */
public final class RecordShape implements Shape {
  private static final Pattern WORD_BOUNDARY =
      Pattern.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])");
  private static final Map<String, WeakReference<Class<?>>> SEEN = new ConcurrentHashMap<>();
  private static final PerClass<RecordShape> SHAPES =
      new PerClass<>() {
        @Override
        public RecordShape compute(Class<?> type) {
          return new RecordShape(type);
        }
      };

  static {
    remember(GlobalPool2DAttrs.class);
  }

  /** The type key and the field names, joined by NUL, in UTF-8. */
  final byte[] schema;

  final String[] names;
  final String[] snakeNames;
  private final List<Property> properties = new ArrayList<>();

  /** Whether every component is a primitive or a string. */
  final boolean isFlat;

  /** (ValueWriter, Object record) to void. */
  private final MethodHandle writer;

  /** The canonical constructor, giving an Object. */
  private final MethodHandle constructor;

  /** (Object[] fields) to Object. */
  private final MethodHandle fromArray;

  private RecordShape(Class<?> type) {
    RecordComponent[] components = type.getRecordComponents();
    int count = components.length;
    names = new String[count];
    snakeNames = new String[count];
    Class<?>[] types = new Class<?>[count];
    MethodHandle[] getters = new MethodHandle[count];
    StringJoiner joined = new StringJoiner("\0").add(typeKey(type));
    try {
      for (int i = 0; i < count; i++) {
        PythonName given = components[i].getAnnotation(PythonName.class);
        types[i] = components[i].getType();
        Method accessor = components[i].getAccessor();
        accessor.trySetAccessible();
        getters[i] = MethodHandles.lookup().unreflect(accessor);
        properties.add(
            Property.of(
                components[i].getName(), given, components[i].getGenericType(), getters[i]));
        names[i] = properties.get(i).name();
        snakeNames[i] = properties.get(i).snakeName();
        joined.add(names[i]);
      }
      Constructor<?> canonical = type.getDeclaredConstructor(types);
      canonical.trySetAccessible();
      constructor =
          MethodHandles.lookup()
              .unreflectConstructor(canonical)
              .asFixedArity()
              .asType(MethodType.methodType(Object.class, types));
    } catch (ReflectiveOperationException closed) {
      throw new Mismatch(
          "cannot reach the record " + type.getName() + "; open its package to org.packcall",
          closed);
    }
    if (new HashSet<>(Arrays.asList(names)).size() != count) {
      throw new Mismatch("two components of " + type.getName() + " have the same Python name");
    }
    fromArray =
        constructor.asType(MethodType.genericMethodType(count)).asSpreader(Object[].class, count);
    writer = RecordFields.writer(getters, names);
    isFlat = Arrays.stream(types).allMatch(each -> each.isPrimitive() || each == String.class);
    schema = joined.toString().getBytes(StandardCharsets.UTF_8);
    remember(type);
  }

  static RecordShape of(Class<?> type) {
    return SHAPES.get(type);
  }

  public static String typeKey(Class<?> type) {
    TypeKey key = type.getAnnotation(TypeKey.class);
    return key == null ? type.getName() : key.value();
  }

  private static void remember(Class<?> type) {
    SEEN.put(typeKey(type), new WeakReference<>(type));
  }

  /** The record class with this key that has crossed before, or null. */
  static Class<?> seenWithKey(String key) {
    WeakReference<Class<?>> seen = SEEN.get(key);
    return seen == null ? null : seen.get();
  }

  /** The twin of snake_case in hints.py. */
  public static String snakeCase(String name) {
    return WORD_BOUNDARY.matcher(name).replaceAll("_").toLowerCase(Locale.ROOT);
  }

  void writeFields(ValueWriter out, Object record) {
    try {
      writer.invokeExact(out, record);
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }

  @Override
  public List<Property> readable() {
    return properties;
  }

  @Override
  public List<Property> writable() {
    return properties;
  }

  @Override
  public Object construct(Object[] fields) {
    try {
      return (Object) fromArray.invokeExact(fields);
    } catch (RuntimeException refusal) {
      return refuse(refusal);
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }

  /** (ValueReader) to Object, for a message that has these very fields in this order. */
  MethodHandle reader(Coercion[] fields) {
    MethodHandle refuse =
        OwnMethods.findStatic(RecordShape.class, "refuse", Object.class, RuntimeException.class);
    return RecordFields.reader(
        MethodHandles.catchException(constructor, RuntimeException.class, refuse), fields, names);
  }

  static Object refuse(RuntimeException refusal) {
    throw new Mismatch("the record's constructor threw " + refusal, refusal);
  }
}
