package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Constructor;
import java.lang.reflect.Type;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.packcall.NDArray;
import org.packcall.ObjectRef;
import org.packcall.internal.core.Cursor;
import org.packcall.internal.core.Remote;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** To collections, maps, Optional and streams. */
public final class ContainerCoercions {
  // The first class that is of the wanted type is used.
  private static final List<Kind<Collection<Object>>> COLLECTIONS =
      List.of(
          new Kind<>(ArrayList.class, ArrayList::new),
          new Kind<>(LinkedHashSet.class, size -> new LinkedHashSet<>()),
          new Kind<>(TreeSet.class, size -> new TreeSet<>()),
          new Kind<>(LinkedList.class, size -> new LinkedList<>()),
          new Kind<>(ArrayDeque.class, ArrayDeque::new));
  private static final List<Kind<Map<Object, Object>>> MAPS =
      List.of(
          new Kind<>(LinkedHashMap.class, size -> new LinkedHashMap<>()),
          new Kind<>(TreeMap.class, size -> new TreeMap<>()),
          new Kind<>(ConcurrentHashMap.class, ConcurrentHashMap::new));

  private record Kind<T>(Class<?> type, IntFunction<T> create) {}

  private ContainerCoercions() {}

  /** Null if the type is not a container. */
  static Coercion of(JavaType type) {
    return of(type, Coercions::of);
  }

  static Coercion of(JavaType type, Function<JavaType, Coercion> items) {
    Class<?> raw = type.raw();
    if (raw == Optional.class) {
      return new ToOptional(items.apply(type.argument(0)));
    }
    if (raw == Stream.class || raw == Iterator.class || raw == Iterable.class) {
      return new ToStream(raw, type.argument(0), items.apply(type.argument(0)));
    }
    if (Collection.class.isAssignableFrom(raw) && find(COLLECTIONS, raw) != null) {
      return collection(items.apply(type.argument(0)), raw);
    }
    if (Map.class.isAssignableFrom(raw) && find(MAPS, raw) != null) {
      return new ToMap(
          find(MAPS, raw), items.apply(type.argument(0)), items.apply(type.argument(1)));
    }
    return null;
  }

  /**
   * For the other classes of collection and map: the ones of enums, and any with a public
   * constructor that takes nothing. Null for any other type.
   */
  @SuppressWarnings("unchecked")
  static Coercion other(JavaType type) {
    Class<?> raw = type.raw();
    boolean isMap = Map.class.isAssignableFrom(raw);
    if (!isMap && !Collection.class.isAssignableFrom(raw)) {
      return null;
    }
    Type[] variables = (isMap ? Map.class : Collection.class).getTypeParameters();
    JavaType first = type.member(variables[0]);
    IntFunction<Object> create = creator(raw, first.raw());
    // A class whose items are of that class would be planned without end.
    if (create == null || Stream.of(variables).anyMatch(v -> mentions(type.member(v), raw))) {
      return null;
    }
    return isMap
        ? new ToMap(
            size -> (Map<Object, Object>) create.apply(size),
            Coercions.of(first),
            Coercions.of(type.member(variables[1])))
        : new ToCollection(
            raw, size -> (Collection<Object>) create.apply(size), Coercions.of(first));
  }

  /** An array or a collection of that type, with items that have been converted. */
  public static Object filled(JavaType type, List<?> items) {
    Class<?> raw = type.raw();
    if (raw.isArray()) {
      Object array = java.lang.reflect.Array.newInstance(raw.getComponentType(), items.size());
      for (int i = 0; i < items.size(); i++) {
        java.lang.reflect.Array.set(array, i, items.get(i));
      }
      return array;
    } else if (raw.isAssignableFrom(ArrayList.class)) {
      return items;
    }
    Coercion known = of(type);
    if (!((known != null ? known : other(type)) instanceof ToCollection collection)) {
      throw new Mismatch(
          "a column cannot be a " + raw.getSimpleName() + "; ask for an array or a List");
    }
    return new ToCollection(raw, collection.create, item -> item).convert(items);
  }

  private static boolean mentions(JavaType type, Class<?> raw) {
    return type.raw() == raw || type.arguments().stream().anyMatch(each -> mentions(each, raw));
  }

  @SuppressWarnings({"unchecked", "rawtypes"})
  private static IntFunction<Object> creator(Class<?> raw, Class key) {
    if (raw == EnumSet.class && key.isEnum()) {
      return size -> EnumSet.noneOf(key);
    }
    if (raw == EnumMap.class && key.isEnum()) {
      return size -> new EnumMap(key);
    }
    try {
      Constructor<?> constructor = raw.getConstructor();
      constructor.trySetAccessible();
      return size -> {
        try {
          return constructor.newInstance();
        } catch (ReflectiveOperationException failure) {
          throw new Mismatch("cannot make a " + raw.getName() + "; ask for its interface", failure);
        }
      };
    } catch (NoSuchMethodException none) {
      return null;
    }
  }

  static Coercion collection(Coercion item, Class<?> kind) {
    return new ToCollection(kind, find(COLLECTIONS, kind), item);
  }

  private static <T> IntFunction<T> find(List<Kind<T>> kinds, Class<?> wanted) {
    for (Kind<T> kind : kinds) {
      if (wanted.isAssignableFrom(kind.type)) {
        return kind.create;
      }
    }
    return null;
  }

  private static Mismatch refusedBy(Object container, RuntimeException refusal) {
    return new Mismatch(
        "a " + container.getClass().getSimpleName() + " cannot hold this value", refusal);
  }

  private record ToCollection(Class<?> kind, IntFunction<Collection<Object>> create, Coercion item)
      implements Coercion {
    @Override
    public Object convert(Object plain) {
      // A queue of Java's own has come home, and may have an order that a copy would lack.
      if (plain == null
          || kind.isInstance(plain)
              && !(plain instanceof List || plain instanceof Set)
              && find(COLLECTIONS, kind) == null) {
        return plain;
      }
      if (plain instanceof NDArray tensor) {
        return convert(ArrayCoercion.toList(tensor));
      }
      if (!(plain instanceof Collection<?> items)) {
        throw Descriptions.expected(kind.getSimpleName(), Coercions.unwrap(plain));
      }
      Collection<Object> converted = create.apply(items.size());
      int index = 0;
      try {
        for (Object each : items) {
          if (!add(converted, item.convert(each)) && items instanceof Set) {
            throw new Mismatch("two items convert to the same value, so one would be lost");
          }
          index++;
        }
      } catch (Mismatch mismatch) {
        throw mismatch.atIndex(index);
      }
      return converted;
    }

    @Override
    public Object read(ValueReader reader) {
      if (!reader.in.skipIf(Wire.LIST)) {
        return convert(reader.readPlain());
      }
      int count = reader.enterList();
      Collection<Object> converted = create.apply(count);
      for (int index = 0; index < count; index++) {
        try {
          add(converted, item.read(reader));
        } catch (Mismatch mismatch) {
          throw mismatch.atIndex(index);
        }
      }
      reader.leaveList();
      return converted;
    }

    private static boolean add(Collection<Object> items, Object item) {
      try {
        return items.add(item);
      } catch (ClassCastException | NullPointerException refusal) {
        throw refusedBy(items, refusal);
      }
    }

    @Override
    public boolean isTyped() {
      return item.isTyped();
    }

    @Override
    public boolean copiesHandle() {
      return true;
    }
  }

  private record ToMap(IntFunction<Map<Object, Object>> create, Coercion key, Coercion value)
      implements Coercion {
    @Override
    public Object convert(Object given) {
      Object plain = given instanceof ObjectRef ? Coercions.asked(given) : given;
      if (Coercions.isMissing(plain)) {
        return null;
      }
      if (!(plain instanceof Map<?, ?> entries)) {
        throw Descriptions.expected("Map", Coercions.unwrap(plain));
      }
      Map<Object, Object> converted = create.apply(entries.size());
      for (Map.Entry<?, ?> entry : entries.entrySet()) {
        int before = converted.size();
        try {
          converted.put(key.convert(entry.getKey()), value.convert(entry.getValue()));
          if (converted.size() == before) {
            throw new Mismatch("two keys convert to the same value, so one would be lost");
          }
        } catch (Mismatch mismatch) {
          throw mismatch.atKey(Descriptions.key(Coercions.unwrap(entry.getKey())));
        } catch (ClassCastException | NullPointerException refusal) {
          throw refusedBy(converted, refusal)
              .atKey(Descriptions.key(Coercions.unwrap(entry.getKey())));
        }
      }
      return converted;
    }

    @Override
    public boolean isTyped() {
      return key.isTyped() && value.isTyped();
    }
  }

  private record ToOptional(Coercion item) implements Coercion {
    @Override
    public Object convert(Object plain) {
      return plain == null ? Optional.empty() : Optional.ofNullable(item.convert(plain));
    }

    @Override
    public boolean isTyped() {
      return item.isTyped();
    }

    @Override
    public int wants() {
      return item.wants();
    }

    @Override
    public boolean keepsHandle() {
      return item.keepsHandle();
    }

    @Override
    public boolean copiesHandle() {
      return item.copiesHandle();
    }
  }

  /** Python's iterators are read lazily. */
  private record ToStream(Class<?> kind, JavaType itemType, Coercion item) implements Coercion {
    @Override
    public Object convert(Object plain) {
      if (plain instanceof Collection) {
        List<?> items = (List<?>) collection(item, List.class).convert(plain);
        return kind == Iterable.class
            ? items
            : kind == Stream.class ? items.stream() : items.iterator();
      }
      if (plain == null) {
        return null;
      }
      if (kind == Iterable.class && plain instanceof ObjectRef) {
        return (Iterable<Object>) () -> open(plain).iterator();
      }
      if (kind == Iterable.class && plain instanceof Iterable) {
        return plain;
      }
      Stream<Object> items = open(plain);
      return kind == Stream.class
          ? items
          : kind == Iterator.class ? items.iterator() : items.toList();
    }

    private Stream<Object> open(Object source) {
      long timeoutNanos =
          source instanceof ObjectRef object ? Remote.timeoutNanosOf(API.claim(object)) : 0;
      return Cursor.over(
          Coercions.unwrap(source), itemType, item, timeoutNanos, kind == Stream.class);
    }

    @Override
    public boolean isTyped() {
      return item.isTyped();
    }
  }
}
