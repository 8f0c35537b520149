package org.packcall;

import java.lang.reflect.Type;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.Descriptions;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.PlainValues;
import org.packcall.internal.convert.RecordValue;
import org.packcall.internal.convert.ValueReader;
import org.packcall.internal.convert.WithEnums;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Scope;
import org.packcall.internal.wire.Mismatch;

/**
 * A value from a call. Each accessor returns it as one type, or throws {@link
 * UnsupportedOperationException} naming both types.
 *
 * <p>A result that is a tensor, a function, a module or an object is owned: release it, best with
 * try-with-resources. Accessors add no reference. Every method is safe from any thread.
 */
public class TVMValue implements AutoCloseable {
  /** Stands for {@link #number}, which so needs no box. */
  private static final Object NUMBER = new Object();

  private final Object value;
  private final long number;

  /** What a handle holds; null for a plain value. Set once, as the handle is made. */
  Claim claim;

  TVMValue(Object value) {
    this.value = value;
    this.number = 0;
  }

  TVMValue(long number) {
    this.value = NUMBER;
    this.number = number;
  }

  /**
   * Wraps a Java value, as a callback would receive it. It needs no interpreter.
   *
   * @param value anything in the conversion table
   * @return the value itself, if it is a TVMValue already
   */
  public static TVMValue from(Object value) {
    try {
      return value instanceof TVMValue packed
          ? packed
          : holding(PlainValues.normalize(value, false));
    } catch (Mismatch mismatch) {
      throw mismatch.in("value");
    }
  }

  static TVMValue holding(Object plain) {
    return plain instanceof TVMValue handle ? handle : new TVMValue(plain);
  }

  /** The value as a container would hold it. */
  Object plain() {
    if (claim != null) {
      return this;
    }
    if (value == NUMBER) {
      return number;
    }
    return value instanceof WithEnums both ? both.plain() : Coercions.unwrap(value);
  }

  final Object convert(Coercion target) {
    if (value instanceof WithEnums both && target.isTyped()) {
      return target.convert(both.named());
    }
    return target.convert(value instanceof ValueReader.Member ? value : plain());
  }

  /** Another handle to the same thing. */
  TVMValue duplicate(boolean owned) {
    return withTarget(claim.retain(), owned);
  }

  /** A handle like this one, which takes over a count on {@code target}. */
  TVMValue withTarget(Counted target, boolean owned) {
    throw new AssertionError("not a handle");
  }

  private <T> T expect(Class<T> type, String accessor, String wanted) {
    Object plain = plain();
    if (!type.isInstance(plain)) {
      throw new UnsupportedOperationException(
          accessor + "() needs " + wanted + ", but the value is " + Descriptions.describe(plain));
    }
    return type.cast(plain);
  }

  /** {@return whether the value is None} */
  public boolean isNull() {
    return plain() == null;
  }

  /** {@return a Python int} Throws {@link ArithmeticException} if it needs more than 64 bits. */
  public long asLong() {
    return value == NUMBER ? number : asLongSlowly();
  }

  private long asLongSlowly() {
    if (!(plain() instanceof BigInteger big)) {
      return expect(Long.class, "asLong", "an int (long)");
    }
    if (big.bitLength() > 63) {
      throw new ArithmeticException(
          "the int has "
              + big.bitLength()
              + " bits, too many for a long; use as(BigInteger.class)");
    }
    return big.longValue();
  }

  /** {@return a Python float, or an int that a double holds exactly} */
  public double asDouble() {
    boolean isInt = plain() instanceof Long || plain() instanceof BigInteger;
    return isInt ? as(double.class) : expect(Double.class, "asDouble", "a float (double)");
  }

  /** {@return a Python bool} */
  public boolean asBoolean() {
    return expect(Boolean.class, "asBoolean", "a bool (boolean)");
  }

  /** {@return a Python str} */
  public String asString() {
    return expect(String.class, "asString", "a str (String)");
  }

  /** {@return Python bytes} */
  public byte[] asBytes() {
    return expect(byte[].class, "asBytes", "bytes (byte[])");
  }

  /** {@return a list, tuple or set, of plain values such as Long, String and NDArray} */
  @SuppressWarnings("unchecked")
  public List<Object> asList() {
    return plain() instanceof Set<?> set
        ? new ArrayList<>(set)
        : expect(List.class, "asList", "a list (List)");
  }

  /**
   * Gives a dict, or the fields of a dataclass, with plain values.
   *
   * @param <K> the type of the keys, which is not checked
   * @return the map
   */
  @SuppressWarnings("unchecked")
  public <K> Map<K, Object> asMap() {
    return expect(Map.class, "asMap", "a dict (Map)");
  }

  /** {@return a function, a callable object or a Java lambda, as a Function} */
  public Function asFunction() {
    Object plain = plain();
    if (plain instanceof RecordValue record && record.original != null) {
      return record.original.asFunction();
    }
    if (plain != null && Callbacks.isLambda(plain.getClass())) {
      return Function.local(Callbacks.adapt(plain), Scope.LOCAL, false);
    }
    return expect(Function.class, "asFunction", "a Function");
  }

  /** {@return a module} */
  public Module asModule() {
    return expect(Module.class, "asModule", "a Module");
  }

  /** {@return a tensor} */
  public NDArray asNDArray() {
    return expect(NDArray.class, "asNDArray", "an NDArray");
  }

  /** {@return a device} */
  public Device asDevice() {
    return expect(Device.class, "asDevice", "a Device");
  }

  /** {@return a Python object, a dataclass instance included; the null reference for None} */
  public ObjectRef asObjectRef() {
    if (plain() instanceof RecordValue record && record.original != null) {
      return record.original;
    }
    return isNull() ? ObjectRef.nullRef() : expect(ObjectRef.class, "asObjectRef", "an object");
  }

  /**
   * Converts to any type of the conversion table, such as a record, an enum or {@code int[]}. A
   * function, a module or an object is bound to an interface.
   *
   * @param <T> the type wanted
   * @param type its class
   * @return the converted value
   * @throws IllegalArgumentException with the path to the part that does not fit
   */
  public <T> T as(Class<T> type) {
    return as(type, type);
  }

  /**
   * As {@link #as(Class)}, for a generic type.
   *
   * @param <T> the type wanted
   * @param type such as {@code new TypeRef<Map<String, List<Row>>>() {}}
   * @return the converted value
   */
  public <T> T as(TypeRef<T> type) {
    return as(type.type, type);
  }

  /**
   * Converts each item of a list, an array or a series, or each row of a frame.
   *
   * @param <T> the items' type
   * @param type their class
   * @return a new list
   */
  public <T> List<T> asList(Class<T> type) {
    Class<?> boxed = ArgumentCoercion.boxOf(type);
    return as(new JavaType(List.class, List.of(JavaType.of(boxed))), List.class);
  }

  @SuppressWarnings("unchecked")
  private <T> T as(Object target, Object type) {
    try {
      return (T)
          convert(
              target instanceof JavaType known ? Coercions.of(known) : Coercions.of((Type) target));
    } catch (Mismatch mismatch) {
      throw mismatch.in("as(" + (type instanceof Class<?> raw ? raw.getSimpleName() : type) + ")");
    }
  }

  /**
   * Lets go of what this holds. It may be called again, from any thread, and during a call; other
   * handles to the same thing stay alive. Use after release throws IllegalStateException.
   */
  public void release() {
    if (claim != null) {
      claim.release();
    } else if (value != NUMBER
        && plain() instanceof RecordValue record
        && record.original != null) {
      record.original.release();
    }
  }

  /** The same as {@link #release}. */
  @Override
  public void close() {
    release();
  }

  @Override
  public String toString() {
    return plain() instanceof byte[] bytes ? bytes.length + " bytes" : String.valueOf(plain());
  }
}
