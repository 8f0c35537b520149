package org.packcall;

/**
 * The constants of the message format. docs/architecture.md has the layout; frame.h is the twin.
 */
final class Wire {
  static final int PROTOCOL = 2;
  static final int FRAME_BYTES = 8192;
  static final int MAX_MESSAGE_BYTES = 0x7fff0000;
  static final int MAX_NESTING = 200;
  static final int MAX_RANK = 32;

  // Offsets in the header.
  static final int KIND = 0;
  static final int FLAGS = 1;
  static final int KEYWORDS = 2;
  static final int POSITIONAL = 4;
  static final int TARGET = 8;
  static final int CALL_ID = 16;
  static final int TRAILER = 20;
  static final int HEADER_BYTES = 24;

  // Kinds of message, and their flags.
  static final byte CALL = 1;
  static final byte RETURN = 2;
  static final byte RAISE = 3;
  static final byte RELEASE = 4;
  static final byte TYPED = 1;
  static final byte STALE = 2;

  // Tags of values.
  static final byte NONE = 0;
  static final byte FALSE = 1;
  static final byte TRUE = 2;
  static final byte INT = 3;
  static final byte FLOAT = 4;
  static final byte LATIN1 = 5;
  static final byte UTF16 = 6;
  static final byte BYTES = 7;
  static final byte LIST = 8;
  static final byte SET = 9;
  static final byte MAP = 10;
  static final byte RECORD = 11;
  static final byte HANDLE = 12;
  static final byte EXTENSION = 13;

  // Kinds of handle.
  static final byte HOME = 0;
  static final byte OBJECT = 1;
  static final byte FUNCTION = 2;
  static final byte MODULE = 3;
  static final byte TENSOR = 4;
  static final byte CALLABLE_OBJECT = 5;
  static final byte ITERATOR = 6;
  static final byte FUTURE = 7;
  static final byte ERROR = 8;
  static final byte TOKEN = 9;

  private Wire() {}

  static PackedException malformed(String what) {
    return Failures.packed("malformed message: " + what);
  }
}
