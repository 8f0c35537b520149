package org.packcall.internal.convert;

/** An application's own way with its classes, which takes the place of {@link BeanShape}. */
public abstract class Mapper {
  private static volatile Mapper current;

  /** Null removes it. */
  public static void install(Mapper mapper) {
    current = mapper;
    ValueWriter.forgetEncoders();
    Coercions.forget();
  }

  static Mapper current() {
    return current;
  }

  /** Whether values of the class cross as the mapper makes them, with no hint. */
  static boolean alwaysHandles(Class<?> type) {
    Mapper mapper = current;
    return mapper != null && mapper.claims(type);
  }

  /** Whether they do when they are asked for. */
  public static boolean handles(Class<?> type) {
    return current != null && (alwaysHandles(type) || BeanShape.mayBe(type));
  }

  protected abstract boolean claims(Class<?> type);

  /** Gives values that the table has rows for. Both throw a Mismatch. */
  protected abstract Object toPlain(Object value);

  protected abstract Object fromPlain(Object plain, JavaType type);

  /** For a table's columns; null if it has none. Nothing is built by it. */
  protected abstract Shape shapeOf(Class<?> type);
}
