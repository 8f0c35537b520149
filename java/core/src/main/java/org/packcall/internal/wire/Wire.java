package org.packcall.internal.wire;

import org.packcall.PackedException;
import org.packcall.internal.Failures;

/**
 * The constants of the message format. docs/architecture.md has the layout; frame.h is the twin.
 */
public final class Wire {
  public static final int PROTOCOL = 4;
  public static final int FRAME_BYTES = 8192;
  public static final int MAX_MESSAGE_BYTES = 0x7fff0000;
  public static final int MAX_NESTING = 200;
  public static final int MAX_RANK = 32;

  // Offsets in the header.
  public static final int KIND = 0;
  public static final int FLAGS = 1;
  public static final int KEYWORDS = 2;
  public static final int POSITIONAL = 4;
  public static final int TARGET = 8;
  public static final int CALL_ID = 16;
  public static final int TRAILER = 20;
  public static final int HEADER_BYTES = 24;

  // Kinds of message, and their flags.
  public static final byte CALL = 1;
  public static final byte RETURN = 2;
  public static final byte RAISE = 3;
  public static final byte RELEASE = 4;
  public static final byte TYPED = 1;
  public static final byte STALE = 2;
  public static final byte CONTEXT = 4;

  // The result is wanted as a sequence: of values, of rows, or with both flags, as a table.
  public static final byte WANTS_ITEMS = 8;
  public static final byte WANTS_ROWS = 16;

  // Tags of values.
  public static final byte NONE = 0;
  public static final byte FALSE = 1;
  public static final byte TRUE = 2;
  public static final byte INT = 3;
  public static final byte FLOAT = 4;
  public static final byte LATIN1 = 5;
  public static final byte UTF16 = 6;
  public static final byte BYTES = 7;
  public static final byte LIST = 8;
  public static final byte SET = 9;
  public static final byte MAP = 10;
  public static final byte RECORD = 11;
  public static final byte HANDLE = 12;
  public static final byte EXTENSION = 13;

  // Kinds of handle.
  public static final byte HOME = 0;
  public static final byte OBJECT = 1;
  public static final byte FUNCTION = 2;
  public static final byte MODULE = 3;
  public static final byte TENSOR = 4;
  public static final byte CALLABLE_OBJECT = 5;
  public static final byte ITERATOR = 6;
  public static final byte FUTURE = 7;
  public static final byte ERROR = 8;
  public static final byte TOKEN = 9;

  private Wire() {}

  public static PackedException malformed(String what) {
    return Failures.packed("malformed message: " + what);
  }
}
