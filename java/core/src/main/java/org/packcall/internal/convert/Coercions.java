package org.packcall.internal.convert;

import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Set;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Binder;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.util.PerClass;

/** Chooses the {@link Coercion} for a Java type. */
public final class Coercions {
  private static volatile PerClass<Coercion> byClass = newCache();

  private Coercions() {}

  /** Called when a converter is added. */
  static void forget() {
    byClass = newCache();
  }

  private static PerClass<Coercion> newCache() {
    return new PerClass<>() {
      @Override
      public Coercion compute(Class<?> type) {
        return create(JavaType.of(type));
      }
    };
  }

  public static Coercion of(Type type) {
    return type instanceof Class<?> raw ? byClass.get(raw) : of(JavaType.of(type));
  }

  public static Coercion of(JavaType type) {
    return type.arguments().isEmpty() ? byClass.get(type.raw()) : create(type);
  }

  /** {@code kind} is List, Set, or another collection type of the JDK. */
  public static Coercion collectionOf(Coercion item, Class<?> kind) {
    return ContainerCoercions.collection(item, kind);
  }

  private static Coercion create(JavaType type) {
    Class<?> raw = type.raw();
    Coercion scalar = ScalarCoercions.of(raw);
    if (scalar != null) {
      return scalar;
    }
    if (raw == Object.class || TVMValue.class.isAssignableFrom(raw)) {
      return new HandleCoercion(raw);
    }
    ConverterTable.Converter converter = ConverterTable.registeredFor(raw);
    return converter == null
        ? unconverted(type)
        : new ConvertedCoercion(raw, converter, unconverted(type));
  }

  private static Coercion unconverted(JavaType type) {
    Class<?> raw = type.raw();
    if (raw.isArray()) {
      return new ArrayCoercion(raw, of(type.argument(0)));
    }
    if (raw.isEnum()) {
      return ScalarCoercions.enumeration(raw);
    }
    if (raw.isRecord()) {
      return new RecordCoercion(type);
    }
    Coercion container = ContainerCoercions.of(type);
    if (container != null) {
      return container;
    }
    if (VariantCoercion.suits(raw)) {
      return new VariantCoercion(type);
    }
    if (raw.isInterface() && !ConverterTable.isRegistered(raw)) {
      return new Binder(type);
    }
    container = ContainerCoercions.other(type);
    return container != null ? container : instanceOf(raw);
  }

  private static Coercion instanceOf(Class<?> type) {
    return plain -> {
      Object value = WithEnums.strip(plain);
      if (value == null || type.isInstance(value)) {
        return value;
      }
      Object wrapped = Callbacks.wrappedBy(value);
      if (type.isInstance(wrapped)) {
        return wrapped;
      }
      throw Descriptions.expected(type.getSimpleName(), value);
    };
  }

  /** A member of a Python enum counts as its plain value wherever no enum is wanted. */
  public static Object unwrap(Object plain) {
    return plain instanceof ValueReader.Member member ? member.plain() : plain;
  }

  /** Whether a value of this type can hold no handle of a record, at any depth. */
  static boolean isTyped(JavaType type, Set<Class<?>> seen) {
    Class<?> raw = type.raw();
    if (raw.isRecord()) {
      return !seen.add(raw)
          ? type.arguments().stream().allMatch(argument -> isTyped(argument, seen))
          : Arrays.stream(raw.getRecordComponents())
              .allMatch(field -> isTyped(type.member(field.getGenericType()), seen));
    }
    if (VariantCoercion.suits(raw)) {
      return raw.isSealed()
          && Arrays.stream(raw.getPermittedSubclasses())
              .allMatch(variant -> isTyped(JavaType.of(variant), seen));
    }
    if (type.arguments().isEmpty()) {
      return of(type).isTyped();
    }
    return (raw.isArray() || ContainerCoercions.of(type) != null)
        && type.arguments().stream().allMatch(argument -> isTyped(argument, seen));
  }
}
