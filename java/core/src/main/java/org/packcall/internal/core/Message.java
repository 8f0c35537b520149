package org.packcall.internal.core;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.packcall.internal.convert.ValueReader;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.wire.Frame;
import org.packcall.internal.wire.Wire;

/**
 * A frame and the handles that go with it. Outgoing handles are only collected while values are
 * written, and incoming ones are all taken over before any is read, so that a conversion that fails
 * leaks nothing. {@link #clear} lets go of both.
 */
@SuppressWarnings("this-escape") // its reader and writer only keep the reference
public class Message extends Frame {
  /**
   * A handle to be sent: a Python object going home ({@code held}), a tensor ({@code object} is its
   * TensorInfo and {@code held} its Storage), or a Java object.
   */
  public record Outgoing(byte kind, Object object, Counted held, String name) {}

  /** A tensor as a built-in's result, whose count the reply takes over. */
  public record Gift(Storage memory, TensorInfo info) {}

  /** A handle that arrived. */
  public static final class Incoming {
    public byte kind;
    public Object javaObject;
    public String name;
    public TensorInfo tensor;
    public Remote remote;

    /** The message's own count, until a value takes it over. */
    public Counted held;

    public boolean owned;
  }

  public final List<Outgoing> outgoing = new ArrayList<>();
  public final List<Incoming> incoming = new ArrayList<>();
  final ValueWriter writer = new ValueWriter(this);
  public final ValueReader reader = new ValueReader(this);

  /** Whose handles the incoming ones become. */
  public Scope scope;

  /** Who sent the message that is being read. */
  public Peer sender;

  // Of the message that is being written.
  public int positional;
  int keywords;
  private int kindAndFlags;

  /** The last that arrived. */
  TensorInfo lastTensor;

  /** Whether either list may have a handle. */
  private boolean hasHandles;

  public Message(ByteBuffer home) {
    super(home);
  }

  /** Starts writing, over whatever was here. */
  final void start(byte kind, int flags) {
    kindAndFlags = fourBytes(kind, flags, 0, 0);
    positional = 0;
    keywords = 0;
    position = Wire.HEADER_BYTES;
    writer.reset();
  }

  /** Written in one go as the message is sealed, since every use of a buffer checks it anew. */
  final void writeHeader(long target, int callId) {
    buffer
        .putLong(Wire.KIND, twoInts(kindAndFlags, positional))
        .putLong(Wire.TARGET, target)
        .putLong(Wire.CALL_ID, twoInts(callId, 0));
    if (keywords != 0) {
      buffer.putChar(Wire.KEYWORDS, (char) keywords);
    }
  }

  /** Of a message that has arrived. */
  public final byte kind() {
    return buffer.get(Wire.KIND);
  }

  /** Takes over a count on {@code held}, if there is one. */
  public final void attach(byte kind, Object object, Counted held, String name) {
    add(new Outgoing(kind, object, held, name));
    putTagged(Wire.HANDLE, outgoing.size() - 1);
  }

  final void add(Outgoing handle) {
    hasHandles = true;
    outgoing.add(handle);
  }

  final Incoming addIncoming() {
    Incoming handle = new Incoming();
    hasHandles = true;
    incoming.add(handle);
    return handle;
  }

  final boolean hasOutgoing() {
    return hasHandles && !outgoing.isEmpty();
  }

  final void clear() {
    if (hasHandles) {
      dropHandles();
    }
  }

  private void dropHandles() {
    dropOutgoing(0);
    dropIncoming();
    hasHandles = false;
  }

  /** All but the first so many. */
  public final void dropOutgoing(int kept) {
    while (outgoing.size() > kept) {
      Counted held = outgoing.remove(outgoing.size() - 1).held();
      if (held != null) {
        held.release();
      }
    }
  }

  final void dropIncoming() {
    while (!incoming.isEmpty()) {
      Incoming handle = incoming.remove(incoming.size() - 1);
      if (handle.remote != null && !handle.owned) {
        handle.remote.unpin();
      }
      if (handle.held != null) {
        handle.held.release();
      }
    }
  }
}
