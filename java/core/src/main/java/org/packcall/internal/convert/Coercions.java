package org.packcall.internal.convert;

import static org.packcall.internal.Access.API;

import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.packcall.ObjectRef;
import org.packcall.TVMValue;
import org.packcall.Table;
import org.packcall.internal.bind.Binder;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Remote;
import org.packcall.internal.util.PerClass;
import org.packcall.internal.wire.Wire;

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

  /** Gives a List, also for a value that has come by itself. */
  public static Coercion oneOrListOf(Coercion item) {
    Coercion list = ContainerCoercions.collection(item, List.class);
    return new Coercion() {
      @Override
      public Object convert(Object plain) {
        return list.convert(plain);
      }

      @Override
      public Object read(ValueReader reader) {
        return reader.isAt(Wire.LIST)
            ? list.read(reader)
            : Collections.singletonList(item.read(reader));
      }

      @Override
      public boolean isTyped() {
        return list.isTyped();
      }
    };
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
    if (Mapper.alwaysHandles(raw)) {
      return new BeanCoercion(type, instanceOf(raw));
    }
    if (raw.isArray()) {
      return new TableCoercion(type, new ArrayCoercion(raw, of(type.argument(0))));
    }
    if (raw == Table.class) {
      return new TableCoercion(type, instanceOf(raw));
    }
    if (raw.isEnum()) {
      return ScalarCoercions.enumeration(raw);
    }
    if (raw.isRecord()) {
      return new RecordCoercion(type);
    }
    Coercion container = ContainerCoercions.of(type);
    if (container != null) {
      return orFromTable(type, container);
    }
    if (VariantCoercion.suits(raw)) {
      return new VariantCoercion(type);
    }
    if (raw.isInterface() && !ConverterTable.isRegistered(raw)) {
      return new Binder(type);
    }
    container = ContainerCoercions.other(type);
    if (container != null) {
      return orFromTable(type, container);
    }
    Coercion everyday = Everyday.coercion(raw, instanceOf(raw));
    if (everyday != null) {
      return everyday;
    }
    return Shape.of(raw) != null ? new BeanCoercion(type, instanceOf(raw)) : instanceOf(raw);
  }

  private static Coercion orFromTable(JavaType type, Coercion container) {
    return Collection.class.isAssignableFrom(type.raw())
        ? new TableCoercion(type, container)
        : container;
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
      Object asked = asked(value);
      if (asked == null || type.isInstance(asked)) {
        return asked;
      }
      throw Descriptions.expected(type.getSimpleName(), value);
    };
  }

  /**
   * Whether it is a bean or an everyday class, which no value becomes while another type will do.
   */
  public static boolean isOnlyOnRequest(Class<?> type) {
    return ConverterTable.registeredFor(type) == null
        && (BeanShape.of(type) != null || Everyday.coercion(type, null) != null);
  }

  /** A member of a Python enum counts as its plain value wherever no enum is wanted. */
  public static Object unwrap(Object plain) {
    return plain instanceof ValueReader.Member member ? member.plain() : plain;
  }

  /** What a value is to a type that takes null and is no float: numpy's scalars are plain ones. */
  static Object asked(Object plain) {
    Object value = plain instanceof ObjectRef object ? ask(object, 0) : unwrap(plain);
    return isMissing(value) ? null : value;
  }

  /** pandas has NaN wherever a value is missing. */
  static boolean isMissing(Object plain) {
    return plain == null || plain instanceof Double number && number.isNaN();
  }

  /** What Python makes of the object for a type that {@code wants} so; else the object. */
  static Object ask(ObjectRef object, int wants) {
    if (API.claim(object) == null) {
      return null;
    }
    Claim claim = API.claim(object);
    Call call = Call.forUser(claim.scope, "as_asked", Remote.timeoutNanosOf(claim), object, wants);
    List<?> made = (List<?>) API.plain(call.finishValue());
    return made.isEmpty() ? object : made.get(0);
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
    if (BeanShape.of(raw) != null && ConverterTable.registeredFor(raw) == null) {
      return !seen.add(raw)
          || BeanShape.of(raw).readable().stream()
              .allMatch(field -> isTyped(type.member(field.type()), seen));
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
