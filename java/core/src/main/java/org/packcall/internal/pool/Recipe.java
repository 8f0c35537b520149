package org.packcall.internal.pool;

import java.util.List;
import java.util.Objects;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.carrier.Conversation;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.Remote;
import org.packcall.internal.tensor.DirectStorage;
import org.packcall.internal.tensor.Slice;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/**
 * A call to a built-in, kept so that it can be made again in another worker. It is kept encoded, so
 * that the caller may change or release its arguments.
 */
final class Recipe extends Counted {
  private final byte[] message;
  private final int positional;
  private final List<Message.Outgoing> handles;

  /** Copies a call that has not been sent, and gives it the same copies of its tensors. */
  Recipe(Call call) {
    call.outgoing.replaceAll(Recipe::forEveryWorker);
    message = call.encoded();
    positional = call.positional;
    handles = List.copyOf(call.outgoing);
    held().forEach(Counted::retain);
  }

  private static Message.Outgoing forEveryWorker(Message.Outgoing handle) {
    if (handle.kind() == Wire.ITERATOR) {
      throw new IllegalArgumentException(
          "every worker needs this argument, but an iterator or a stream can be read only once;"
              + " pass a list");
    }
    if (!(handle.held() instanceof DirectStorage memory
        && handle.object() instanceof TensorInfo info)) {
      return handle;
    }
    Storage copy = DirectStorage.allocate((int) info.byteCount(), false);
    Storage.copy(memory, copy, info.byteCount());
    Message.Outgoing frozen =
        new Message.Outgoing(handle.kind(), info, Slice.frozen(copy), handle.name());
    copy.release();
    memory.release();
    return frozen;
  }

  /** What a call that has been answered returned, owned; or it throws what the call raised. */
  static TVMValue result(Call call) {
    checkReturned(call);
    try {
      return call.reader.readValue(true);
    } catch (Mismatch mismatch) {
      throw mismatch.in("result");
    }
  }

  private static void checkReturned(Call call) {
    if (call.kind() != Wire.RETURN) {
      throw Failures.rethrow(call.sender.errors.read(call));
    }
  }

  /** The Python object that a call returned, counted and not pinning; null for any other result. */
  static Remote returnedObject(Call call) {
    if (call.kind() != Wire.RETURN || call.buffer.get(Wire.HEADER_BYTES) != Wire.HANDLE) {
      return null;
    }
    Message.Incoming handle = call.incoming.get(0);
    if (handle.remote == null || handle.tensor != null) {
      return null;
    }
    handle.remote.retain();
    handle.remote.unpin();
    return handle.remote;
  }

  List<Counted> held() {
    return handles.stream().map(Message.Outgoing::held).filter(Objects::nonNull).toList();
  }

  /**
   * Makes the call during this thread's conversation with the worker; see {@link #returnedObject}.
   */
  Remote replay(Worker worker, long timeoutNanos) {
    held().forEach(Counted::retain);
    Call call = Call.again(worker.pool.scope, message, positional, handles);
    try (Conversation conversation = Conversation.with(worker).nested()) {

      conversation.endBy(Deadline.after(timeoutNanos));
      conversation.exchange(call);
      checkReturned(call);
      return returnedObject(call);
    } finally {
      call.close();
    }
  }

  @Override
  public void free() {
    held().forEach(Counted::release);
  }
}
