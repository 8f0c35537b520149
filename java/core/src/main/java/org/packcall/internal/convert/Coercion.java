package org.packcall.internal.convert;

import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** Brings a plain value from Python to one Java type. {@link Coercions} makes them. */
public interface Coercion {
  /** Throws {@link Mismatch}, with the route to the part that does not fit. */
  Object convert(Object plain);

  /** Reads the next value of a message. Some can do so without making the plain value first. */
  default Object read(ValueReader reader) {
    return convert(reader.readPlain());
  }

  /** Whether no part of the result can be a record's handle, so that Python may leave those out. */
  default boolean isTyped() {
    return true;
  }

  /** Whether a handle converts to itself, so that the user owns it. */
  default boolean keepsHandle() {
    return false;
  }

  /** Whether a handle can be released once it has been converted. */
  default boolean copiesHandle() {
    return false;
  }

  /** The flags that say what Python is to make of a frame, a series or an array of objects. */
  default int wants() {
    return 0;
  }

  static int flagsFor(Coercion target) {
    return target == null ? 0 : (target.isTyped() ? Wire.TYPED : 0) | target.wants();
  }
}
