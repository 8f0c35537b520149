package org.packcall.internal.core;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.packcall.PythonException;
import org.packcall.TVMValue;
import org.packcall.internal.bind.Members;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorDescriptor;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** Java's end of a connection to one Python process: handles in and out, and calls from it. */
public abstract class Peer {
  /** Where Python can find a tensor. {@code holder} comes with a count, for the export table. */
  public record Placement(Counted holder, String file, long address) {}

  /** For the two counts of a trailer. */
  private static final int COUNT_BYTES = 8;

  public final ExportTable exports = new ExportTable();
  public final Pressure pressure;

  /** How many handles need this very process. */
  public final AtomicInteger pins = new AtomicInteger();

  public final OpenStreams streams = new OpenStreams();

  public final Errors errors = new Errors();

  private final ServedCalls served = new ServedCalls();
  private final Object releaseLock = new Object();
  private long[] releases = new long[32];

  /** Written under the lock, which spares it a fence of its own. */
  private final AtomicInteger releaseCount = new AtomicInteger();

  public Peer(Pressure pressure) {
    this.pressure = pressure;
  }

  /** The owner of what Python passes to callbacks. */
  public abstract Scope callbackScope();

  /** What this Python may ask of Java by name. The arguments begin at {@code args[1]}. */
  public Object callBuiltin(String name, TVMValue[] args, Scope scope) throws Exception {
    return switch (name) {
      case "interrupt" -> served.interrupt(args[1].as(int.class));
      case "class" -> Members.staticsOf(args[1], Stream.of(applicationLoader()));
      default -> JavaBuiltins.call(name, args, scope.isPlain);
    };
  }

  /** How much of the heap one of its tensors may take, as arrays or lists. */
  public long mostBytesToCopy() {
    return Long.MAX_VALUE;
  }

  /** Where Python's names of classes are looked up. */
  protected ClassLoader applicationLoader() {
    return Peer.class.getClassLoader();
  }

  /** Where Python holds Java's own memory, has it act now on the releases that are waiting. */
  public void settle() {}

  /** Throws if this call from Python, whose handles have been taken over, must not run. */
  protected void admit(Message call) {}

  /** It must not block. */
  protected void streamEnded(Remote stream) {
    streams.remove(stream);
  }

  protected static IllegalStateException callerHasLeft() {
    return new IllegalStateException(
        "Java cannot be called back, as the caller has left after a deadline or an interrupt");
  }

  /** This process's own reference for a handle; throws if it belongs to another. */
  public abstract Remote resolve(Counted handle);

  public abstract Placement place(Storage memory, TensorInfo info, Message message);

  /** Python's memory at an address or in a file. On success it takes over {@code keeper}. */
  public abstract Storage borrow(Remote keeper, String file, long address, TensorInfo info);

  /** Releases ride on the next message, so that no collector thread ever waits for the GIL. */
  void queueRelease(long id, int timesSentHome) {
    synchronized (releaseLock) {
      int count = releaseCount.getPlain();
      if (count + 2 > releases.length) {
        releases = Arrays.copyOf(releases, 2 * releases.length);
      }
      releases[count] = id;
      releases[count + 1] = timesSentHome;
      releaseCount.setRelease(count + 2);
    }
  }

  public final boolean hasReleases() {
    return releaseCount.get() > 0;
  }

  /** Completes a message for this peer. If it throws, nothing has been exported. */
  public final void seal(Message message, long target, int callId) {
    message.writeHeader(target, callId);
    if (message.hasOutgoing() || hasReleases()) {
      writeTrailer(message);
    }
  }

  private void writeTrailer(Message message) {
    if (message.outgoing.size() == 1) { // the usual case, in which a failure leaves nothing to undo
      Message.Outgoing only = message.outgoing.get(0);
      message.ensureRoom(COUNT_BYTES + roomFor(only));
      Object prepared = prepare(only, message);
      startTrailer(message, 1);
      writeHandle(only, prepared, message);
    } else {
      writeHandles(message);
    }
    writeReleases(message);
  }

  private void writeHandles(Message message) {
    Object[] prepared = new Object[message.outgoing.size()];
    try {
      long bytes = COUNT_BYTES;
      for (int i = 0; i < prepared.length; i++) {
        prepared[i] = prepare(message.outgoing.get(i), message);
        bytes += roomFor(message.outgoing.get(i));
      }
      message.ensureRoom(bytes);
    } catch (RuntimeException | Error failure) {
      for (Object placed : prepared) {
        if (placed instanceof Placement placement) {
          placement.holder().release();
        }
      }
      throw failure;
    }
    startTrailer(message, prepared.length);
    for (int i = 0; i < prepared.length; i++) {
      writeHandle(message.outgoing.get(i), prepared[i], message);
    }
  }

  /** At least what a handle takes, since nothing may fail once one has been exported. */
  private static long roomFor(Message.Outgoing handle) {
    return handle.name() == null ? 512 : 16 + 3L * handle.name().length();
  }

  private static void startTrailer(Message message, int handles) {
    message.buffer.putInt(Wire.TRAILER, message.position);
    message.putInt(handles);
  }

  /** A Remote to send home, a tensor's Placement, or the name of a Java object. */
  private Object prepare(Message.Outgoing handle, Message message) {
    if (handle.kind() == Wire.HOME) {
      return resolve(handle.held());
    }
    if (handle.kind() == Wire.TENSOR) {
      Storage memory = (Storage) handle.held();
      TensorInfo info = (TensorInfo) handle.object();
      memory.checkOpen();
      Remote keeper = memory.keeper();
      return keeper != null && (keeper.peer == this || !info.onCpu())
          ? resolve(keeper)
          : place(memory, info, message);
    }
    if (handle.held() instanceof Remote original && original.peer == this) {
      errors.sentHome(original.id, (PythonException) handle.object());
      return original;
    }
    return handle.name().getBytes(StandardCharsets.UTF_8);
  }

  private void writeHandle(Message.Outgoing handle, Object prepared, Message message) {
    if (prepared instanceof Remote remote) {
      remote.countSentHome();
      message.putTaggedLong(Wire.HOME, remote.id);
    } else if (prepared instanceof Placement placement) {
      TensorInfo info = (TensorInfo) handle.object();
      message.putTaggedLong(Wire.TENSOR, exports.add(placement.holder()));
      TensorDescriptor.write(message, info, placement.file(), placement.address());
    } else {
      message.putTaggedLong(handle.kind(), exports.add(handle.object()));
      message.putCounted((byte[]) prepared);
    }
  }

  private void writeReleases(Message message) {
    if (!hasReleases() || message.position > Wire.MAX_MESSAGE_BYTES / 2) {
      message.putInt(0);
      return;
    }
    synchronized (releaseLock) {
      int count = releaseCount.getPlain();
      int at = message.reserve(4 + 6L * count);
      ByteBuffer buffer = message.buffer.putInt(at, count / 2);
      for (int i = 0; i != count; i += 2) {
        buffer.putLong(at + 4 + 6 * i, releases[i]).putInt(at + 12 + 6 * i, (int) releases[i + 1]);
      }
      releaseCount.setRelease(0);
      if (releases.length > 4096) {
        releases = new long[32];
      }
    }
  }

  /** Takes over the handles of a message that has arrived, and moves to its first value. */
  public final void open(Message message, int size) {
    if (size < Wire.HEADER_BYTES) {
      throw Wire.malformed("it ends too soon");
    }
    if (message.sender != this) {
      message.sender = this;
    }
    int trailer = message.buffer.getInt(Wire.TRAILER);
    message.limit = size;
    if (trailer != 0) {
      readTrailer(message, trailer);
    }
    message.position = Wire.HEADER_BYTES;
    message.reader.reset();
  }

  private void readTrailer(Message message, int trailer) {
    if (trailer < Wire.HEADER_BYTES || trailer > message.limit) {
      throw Wire.malformed("bad trailer");
    }
    message.position = trailer;
    for (int count = message.getCount(); count > 0; count--) {
      Message.Incoming handle = message.addIncoming();
      handle.kind = message.getByte();
      long id = message.getLong();
      if (handle.kind == Wire.HOME) {
        handle.javaObject = exports.comeHome(id);
      } else if (handle.kind == Wire.TENSOR) {
        readTensor(message, handle, id);
      } else {
        handle.name = new String(message.getBytes(message.getCount()), StandardCharsets.UTF_8);
        handle.held = handle.remote = new Remote(this, id, 0, true);
        if (handle.name.endsWith("generator")) {
          handle.remote.holdAsStream();
        }
      }
    }
    for (int count = message.getCount(); count > 0; count--) {
      exports.release(message.getLong(), message.getInt());
    }
    message.limit = trailer;
  }

  private void readTensor(Message message, Message.Incoming handle, long id) {
    TensorDescriptor tensor = TensorDescriptor.read(message, message.lastTensor);
    handle.tensor = tensor.info();
    if (message.lastTensor != handle.tensor) {
      message.lastTensor = handle.tensor;
    }
    boolean onCpu = handle.tensor.onCpu();
    long bytes = handle.tensor.byteCount();
    handle.held = handle.remote = new Remote(this, id, Math.min(bytes, 1L << 40), !onCpu);
    handle.held =
        onCpu
            ? borrow(handle.remote, tensor.file(), tensor.address(), handle.tensor)
            : new Storage.OnDevice(handle.remote);
  }

  /** Answers the call from Python that is in {@code message}, leaving the sealed reply there. */
  public final void serve(Message message, int size) {
    Scope scope = callbackScope();
    if (message.scope != scope) {
      message.scope = scope;
    }
    try {
      open(message, size);
      admit(message);
      int id = message.buffer.getInt(Wire.CALL_ID);
      Object result = id == 0 ? Upcalls.run(message, this) : served.run(id, message, this);
      message.start(Wire.RETURN, 0);
      try {
        message.writer.write(result);
      } catch (Mismatch mismatch) {
        throw mismatch.in("result");
      }
      seal(message, 0, 0);
    } catch (Throwable failure) {
      raise(message, failure);
    } finally {
      message.clear();
    }
  }

  private void raise(Message message, Throwable failure) {
    message.clear();
    message.start(Wire.RAISE, 0);
    try {
      message.writer.write(failure);
      seal(message, 0, 0);
    } catch (OutOfMemoryError | StackOverflowError exhausted) {
      message.start(Wire.RAISE, 0); // this takes no memory, and tells which of the two it was
      message.writer.write(exhausted instanceof StackOverflowError);
      message.writeHeader(0, 0);
    }
  }

  /** For {@link Counted#sameHash}. */
  public int hashOf(long id) {
    return Long.hashCode(id);
  }
}
