package org.packcall;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;

/** Java's end of a connection to one Python process: handles in and out, and calls from it. */
abstract class Peer {
  /** Where Python can find a tensor. {@code holder} comes with a count, for the export table. */
  record Placement(Counted holder, String file, long address) {}

  final ExportTable exports = new ExportTable();
  final Pressure pressure;

  /** How many handles need this very process. */
  final AtomicInteger pins = new AtomicInteger();

  final Errors errors = new Errors();

  private final Object releaseLock = new Object();
  private long[] releases = new long[32];

  /** Written under the lock, which spares it a fence of its own. */
  private final AtomicInteger releaseCount = new AtomicInteger();

  Peer(Pressure pressure) {
    this.pressure = pressure;
  }

  abstract Transport transport();

  /** This process's own reference for a handle; throws if it belongs to another. */
  abstract Remote resolve(Counted handle);

  abstract Placement place(Storage memory, TensorInfo info, Message message);

  /** Python's memory at an address or in a file. On success it takes over {@code keeper}. */
  abstract Storage borrow(Remote keeper, String file, long address, long bytes);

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

  final boolean hasReleases() {
    return releaseCount.get() > 0;
  }

  /** Completes a message for this peer. If it throws, nothing has been exported. */
  final void seal(Message message) {
    if (!message.outgoing.isEmpty() || hasReleases()) {
      writeTrailer(message);
    }
  }

  private void writeTrailer(Message message) {
    int start = message.position;
    Object[] prepared = new Object[message.outgoing.size()];
    try {
      long bytes = 8;
      for (int i = 0; i < prepared.length; i++) {
        prepared[i] = prepare(message.outgoing.get(i), message);
        bytes += prepared[i] instanceof byte[] name ? 16 + name.length : 512;
      }
      message.reserve(bytes);
    } catch (RuntimeException | Error failure) {
      for (Object placed : prepared) {
        if (placed instanceof Placement placement) {
          placement.holder().release();
        }
      }
      throw failure;
    } finally {
      message.position = start;
    }
    message.buffer.putInt(Wire.TRAILER, start);
    message.putInt(prepared.length);
    for (int i = 0; i < prepared.length; i++) {
      writeHandle(message.outgoing.get(i), prepared[i], message);
    }
    writeReleases(message);
  }

  /** A Remote to send home, a tensor's Placement, or the name of a Java object. */
  private Object prepare(Message.Outgoing handle, Message message) {
    if (handle.kind() == Wire.HOME) {
      return resolve(handle.held());
    }
    if (handle.kind() == Wire.TENSOR) {
      Storage memory = (Storage) handle.held();
      TensorInfo info = (TensorInfo) handle.object();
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
      message.putByte(info.type().typeCode);
      message.putByte(info.type().bits);
      message.putByte(info.readOnly() ? 1 : 0);
      message.putByte(info.shape().length);
      message.putInt(Device.CPU);
      message.putInt(0);
      message.putInt(placement.file().length());
      message.putLong(placement.address());
      for (long extent : info.shape()) {
        message.putLong(extent);
      }
      if (!placement.file().isEmpty()) {
        message.putBytes(placement.file().getBytes(StandardCharsets.US_ASCII));
      }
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
      message.putInt(count / 2);
      for (int i = 0; i < count; i += 2) {
        message.putLong(releases[i]);
        message.putInt((int) releases[i + 1]);
      }
      releaseCount.setRelease(0);
      if (releases.length > 4096) {
        releases = new long[32];
      }
    }
  }

  /** Takes over the handles of a message that has arrived, and moves to its first value. */
  final void open(Message message, int size) {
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
      Message.Incoming handle = new Message.Incoming();
      message.incoming.add(handle);
      handle.kind = message.getByte();
      long id = message.getLong();
      if (handle.kind == Wire.HOME) {
        handle.javaObject = exports.comeHome(id);
      } else if (handle.kind == Wire.TENSOR) {
        readTensor(message, handle, id);
      } else {
        handle.name = new String(message.getBytes(message.getCount()), StandardCharsets.UTF_8);
        handle.held = handle.remote = new Remote(this, id, 0, true);
      }
    }
    for (int count = message.getCount(); count > 0; count--) {
      exports.release(message.getLong(), message.getInt());
    }
    message.limit = trailer;
  }

  private void readTensor(Message message, Message.Incoming handle, long id) {
    TVMType type = TVMType.fromWire(message.getByte(), message.getByte() & 0xff);
    boolean readOnly = message.getByte() != 0;
    long[] shape = new long[message.getByte() & 0xff];
    int deviceType = message.getInt();
    int deviceId = message.getInt();
    int fileLength = message.getInt();
    long address = message.getLong();
    for (int axis = 0; axis < shape.length; axis++) {
      shape[axis] = message.getLong();
    }
    String file =
        fileLength == 0 ? "" : new String(message.getBytes(fileLength), StandardCharsets.US_ASCII);
    long bytes;
    try {
      bytes = TensorInfo.count(shape, type) * type.numOfBytes;
      handle.tensor = new TensorInfo(type, shape, Device.of(deviceType, deviceId), readOnly);
    } catch (IllegalArgumentException impossible) {
      throw Wire.malformed("bad tensor descriptor");
    }
    boolean onCpu = handle.tensor.onCpu();
    handle.held = handle.remote = new Remote(this, id, Math.min(bytes, 1L << 40), !onCpu);
    handle.held =
        onCpu ? borrow(handle.remote, file, address, bytes) : new Storage.OnDevice(handle.remote);
  }

  /** Answers the call from Python that is in {@code message}, leaving the sealed reply there. */
  final void serve(Message message, int size) {
    Scope scope = transport().callbackScope();
    if (message.scope != scope) {
      message.scope = scope;
    }
    try {
      open(message, size);
      Object result = Upcalls.run(message, exports);
      message.start(Wire.RETURN, 0);
      try {
        message.writer.write(result);
      } catch (Mismatch mismatch) {
        throw mismatch.in("result");
      }
      seal(message);
    } catch (Throwable failure) {
      message.clear();
      message.start(Wire.RAISE, 0);
      message.writer.write(failure);
      seal(message);
    } finally {
      message.clear();
    }
  }
}
