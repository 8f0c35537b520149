package org.packcall.internal.pool;

import java.util.List;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.Remote;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Wire;

/** Finds the worker that a message must go to, because it names an object there. */
final class Pinning {
  private Pinning() {}

  /** Null if any worker will do. {@code target} may be null. */
  static Worker of(WorkerPool pool, Counted target, List<Message.Outgoing> handles) {
    Worker pinned = add(pool, null, target);
    for (int i = 0; i < handles.size(); i++) {
      Message.Outgoing handle = handles.get(i);
      if (handle.kind() == Wire.HOME) {
        pinned = add(pool, pinned, handle.held());
      } else if (handle.held() instanceof Storage.OnDevice memory) {
        pinned = add(pool, pinned, memory.keeper());
      }
    }
    return pinned;
  }

  private static Worker add(WorkerPool pool, Worker pinned, Counted handle) {
    if (handle == null || handle instanceof SharedHandle shared && shared.pool == pool) {
      return pinned;
    }
    if (!(handle instanceof Remote remote
        && remote.peer instanceof Worker worker
        && worker.pool == pool)) {
      throw foreign();
    }
    if (pinned != null && pinned != worker) {
      if (pinned.isGone() || worker.isGone()) {
        throw (pinned.isGone() ? pinned : worker).gone();
      }
      throw new IllegalArgumentException(
          "the call names objects in two workers, "
              + pinned.process.pid()
              + " and "
              + worker.process.pid()
              + "; make both in one call, or pass plain values, records or tensors");
    }
    return worker;
  }

  static IllegalArgumentException foreign() {
    return new IllegalArgumentException(
        "the handle is to an object in another Python process, and cannot leave it;"
            + " pass plain values, records or tensors");
  }
}
