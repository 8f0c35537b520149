package org.packcall.internal.carrier;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.Peer;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.wire.Wire;

/** The copies of one message's tensors. Those that overlap in Java overlap in the copy too. */
public final class Staging {
  final Set<Mirror> mirrored = new HashSet<>();

  private final Mirrors mirrors;
  private final Predicate<Storage> needsCopy;
  private final Map<Storage, Mirror> byMemory = new HashMap<>();

  public Staging(Mirrors mirrors, Predicate<Storage> needsCopy) {
    this.mirrors = mirrors;
    this.needsCopy = needsCopy;
  }

  /** Mirrors the tensors that need a copy, if Java could tell one from the real thing. */
  public void add(Message message) {
    Map<Object, List<Mirror.Part>> bySpace = new HashMap<>();
    for (Message.Outgoing handle : message.outgoing) {
      if (handle.kind() == Wire.TENSOR
          && handle.held() instanceof Storage memory
          && handle.object() instanceof TensorInfo info
          && needsMirror(memory, info)) {
        Mirror.Part part = Mirror.Part.of(memory, info);
        bySpace.computeIfAbsent(part.start().space(), space -> new ArrayList<>()).add(part);
      }
    }
    bySpace.values().forEach(this::addByOverlap);
  }

  private boolean needsMirror(Storage memory, TensorInfo info) {
    return info.onCpu() && info.byteCount() > 0 && !memory.isPrivate() && needsCopy.test(memory);
  }

  private void addByOverlap(List<Mirror.Part> parts) {
    parts.sort(Comparator.comparingLong(part -> part.start().offset()));
    for (int first = 0, next; first < parts.size(); first = next) {
      long end = parts.get(first).end();
      for (next = first + 1;
          next < parts.size() && parts.get(next).start().offset() < end;
          next++) {
        end = Math.max(end, parts.get(next).end());
      }
      List<Mirror.Part> group = parts.subList(first, next);
      Mirror mirror = mirrors.enter(group, end - group.get(0).start().offset());
      if (!mirrored.add(mirror)) {
        mirrors.leave(Set.of(mirror), false); // it counts once for each message
      }
      group.forEach(part -> byMemory.put(part.memory(), mirror));
    }
  }

  public Peer.Placement place(Storage memory, TensorInfo info) {
    if (!byMemory.containsKey(memory) && needsMirror(memory, info)) {
      addByOverlap(Arrays.asList(Mirror.Part.of(memory, info))); // its file has just been lost
    }
    Mirror mirror = byMemory.get(memory);
    if (mirror != null) {
      return mirror.place(memory.location());
    }
    TensorCarrier.Room room = mirrors.carrier.allocate(info.byteCount());
    try {
      Storage.copy(memory, room, info.byteCount());
      return room.placement();
    } finally {
      room.release();
    }
  }

  /** A generator has yet to use its arguments, so they are followed whatever their size. */
  public void close(boolean feedsGenerator) {
    if (!mirrored.isEmpty()) {
      mirrors.leave(mirrored, feedsGenerator);
    }
  }
}
