package org.packcall;

import java.util.Objects;
import org.packcall.internal.convert.ConverterTable;

/**
 * Lets a class of your own cross as a Python class. The value travels as a payload of values that
 * already cross; {@code packcall.register_converter} gives the Python half.
 *
 * <pre>{@code
 * Converters.register(Currency.class, Currency::getCurrencyCode, code -> Currency.getInstance(code.asString()));
 * }</pre>
 */
public final class Converters {

  private Converters() {}

  /**
   * Registers the converter for a class and its subclasses, for every interpreter of this JVM. A
   * later registration replaces an earlier one. Register before the class first crosses.
   *
   * @param <T> the class that is converted
   * @param type the class; Python knows it by {@link Class#getName()}
   * @param encode gives the payload. Without a Python half, Python sees the payload itself, which
   *     becomes a {@code T} again where one is asked for
   * @param decode makes a value from a payload
   * @throws IllegalArgumentException for a class whose conversion is fixed, such as String
   */
  public static <T> void register(
      Class<T> type,
      java.util.function.Function<? super T, ?> encode,
      java.util.function.Function<TVMValue, ? extends T> decode) {
    Objects.requireNonNull(encode, "encode");
    Objects.requireNonNull(decode, "decode");
    ConverterTable.register(type, encode, payload -> decode.apply(TVMValue.holding(payload)));
  }
}
