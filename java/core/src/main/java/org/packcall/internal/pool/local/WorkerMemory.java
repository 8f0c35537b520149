package org.packcall.internal.pool.local;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.packcall.internal.carrier.TensorCarrier;
import org.packcall.internal.core.Peer;
import org.packcall.internal.core.Remote;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.wire.Wire;

/** The shared memory of one worker: blocks that carry tensors either way, and views of them. */
final class WorkerMemory implements TensorCarrier {
  private static final int SLAB_BYTES = 1 << 20;
  private static final int SMALLEST_BLOCK = 256;
  private static final long LARGEST_IDLE_BLOCK = 64 << 20;
  private static final long MAX_IDLE_BYTES = 2 * LARGEST_IDLE_BLOCK; // a copy, and its snapshot

  /** A file that is cut into blocks of one size. */
  private static final class Slab {
    final MappedFile file;
    final long blockBytes;

    /** The numbers of the vacant blocks, as a stack. */
    final int[] vacant;

    int vacancies;

    /** Whether a block has been taken since the last trim. */
    boolean wanted;

    Slab(MappedFile file, long blockBytes) {
      this.file = file;
      this.blockBytes = blockBytes;
      vacant = new int[(int) (file.size / blockBytes)];
      while (vacancies < vacant.length) {
        vacant[vacancies] = vacant.length - ++vacancies;
      }
    }

    boolean isIdle() {
      return vacancies == vacant.length;
    }
  }

  private final class Block extends Room {
    private final Slab slab;
    private final long start;

    /** Under the lock. */
    private Block(Slab slab) {
      this.slab = slab;
      slab.file.retain();
      start = slab.vacant[--slab.vacancies] * slab.blockBytes;
      slab.wanted = true;
    }

    WorkerMemory owner() {
      return WorkerMemory.this;
    }

    @Override
    public long size() {
      return slab.blockBytes;
    }

    @Override
    public Peer.Placement placement() {
      retain();
      return new Peer.Placement(this, slab.file.name, start);
    }

    @Override
    public ByteBuffer window(long offset, int length) {
      return slab.file.window(start + offset, length);
    }

    @Override
    public Location location() {
      return slab.file.location(start);
    }

    @Override
    public void free() {
      if (vacate(slab, (int) (start / slab.blockBytes))) {
        slab.file.discard();
      }
      slab.file.release();
    }
  }

  /** A tensor that came from the worker. It outlives the worker, as the mapping does. */
  private final class View extends Storage.Borrowed {
    private final MappedFile file;
    private final long start;

    /** The tensor from {@code empty} that this is a part of, if any. */
    private final SharedTensor whole;

    /** Takes over a count on {@code whole}, or without one, on the file. */
    View(Remote keeper, MappedFile file, long start, SharedTensor whole) {
      super(keeper);
      this.file = file;
      this.start = start;
      this.whole = whole;
    }

    @Override
    public ByteBuffer window(long offset, int length) {
      return file.window(start + offset, length);
    }

    @Override
    public ByteBuffer escape(long offset, int length) {
      return file.escape(whole != null ? whole : this, start + offset, length);
    }

    @Override
    public Location location() {
      return file.location(start);
    }

    @Override
    public void free() {
      super.free();
      (whole != null ? whole : file).release();
      noteUse(); // Python will keep the block for its next result
    }
  }

  private final SharedFiles files;
  private final String prefix;
  private final Map<String, Slab> slabs = new HashMap<>();

  /** By the size of their blocks, those with a vacant one; the last to get one is first. */
  private final Map<Long, Deque<Slab>> withRoom = new HashMap<>();

  private long idleBytes;
  private boolean closed;
  private volatile boolean used;

  WorkerMemory(SharedFiles files, String workerName) {
    this.files = files;
    prefix = workerName + "-";
  }

  private void noteUse() {
    if (!used) {
      used = true;
    }
  }

  @Override
  public Peer.Placement inPlace(Storage memory) {
    noteUse();
    if (memory instanceof Block block && block.owner() == this) {
      return block.placement();
    }
    SharedTensor whole =
        memory instanceof View view ? view.whole : memory instanceof SharedTensor own ? own : null;
    if (whole == null || whole.files != files || whole.file.isLost()) {
      return null;
    }
    whole.retain();
    return new Peer.Placement(whole, whole.file.name, memory instanceof View view ? view.start : 0);
  }

  @Override
  public Room allocate(long bytes) {
    long size =
        bytes > LARGEST_IDLE_BLOCK
            ? bytes
            : Long.highestOneBit(Math.max(bytes, SMALLEST_BLOCK) - 1) << 1;
    Block block = takeVacant(size);
    return block != null
        ? block
        : takeFirst(new Slab(create("j", Math.max(size, SLAB_BYTES)), size));
  }

  private synchronized Block takeVacant(long size) {
    Deque<Slab> candidates = withRoom.get(size);
    while (candidates != null && !candidates.isEmpty()) {
      Slab slab = candidates.peek();
      if (slab.file.isLost()) {
        candidates.pop(); // a trim frees it
        continue;
      }
      idleBytes -= slab.isIdle() ? slab.file.size : 0;
      if (slab.vacancies == 1) {
        candidates.pop();
      }
      return new Block(slab);
    }
    return null;
  }

  private synchronized Block takeFirst(Slab slab) {
    Block block = new Block(slab);
    if (closed) {
      slab.file.release();
    } else {
      slabs.put(slab.file.name, slab);
      if (slab.vacancies > 0) {
        offer(slab);
      }
    }
    return block;
  }

  private void offer(Slab slab) {
    withRoom.computeIfAbsent(slab.blockBytes, unused -> new ArrayDeque<>()).push(slab);
  }

  /** A file that is removed with the worker. */
  MappedFile create(String kind, long bytes) {
    MappedFile file = files.create(prefix + kind, bytes);
    synchronized (this) {
      if (closed) {
        PoolFolder.delete(files.path(file.name));
      }
    }
    return file;
  }

  /** Returns whether the slab's file is now to be discarded. */
  private synchronized boolean vacate(Slab slab, int number) {
    if (closed) {
      return false; // a result may still be a view of it, with no worker left to hold it for us
    }
    noteUse();
    slab.vacant[slab.vacancies++] = number;
    if (slab.isIdle()) {
      idleBytes += slab.file.size;
      if (slab.blockBytes > LARGEST_IDLE_BLOCK || idleBytes > MAX_IDLE_BYTES) {
        forget(slab);
        return true;
      }
    }
    if (slab.vacancies == 1) {
      offer(slab);
    }
    return false;
  }

  private void forget(Slab idle) {
    // First, as it can run out of heap, and a slab that is on offer must stay known.
    withRoom.computeIfPresent(
        idle.blockBytes,
        (size, candidates) -> candidates.remove(idle) && candidates.isEmpty() ? null : candidates);
    idleBytes -= idle.file.size;
    slabs.remove(idle.file.name);
  }

  @Override
  public synchronized boolean needsTrim() {
    return used || idleBytes > 0;
  }

  @Override
  public synchronized long heldBytes() {
    return slabs.values().stream().mapToLong(slab -> slab.file.size).sum();
  }

  @Override
  public void trim() {
    List<Slab> unwanted = new ArrayList<>();
    synchronized (this) {
      used = false;
      for (Slab slab : slabs.values()) {
        if (slab.isIdle() && !slab.wanted) {
          unwanted.add(slab);
        }
        slab.wanted = false;
      }
      unwanted.forEach(this::forget);
    }
    unwanted.forEach(slab -> slab.file.discard());
  }

  @Override
  public Storage view(Remote keeper, String name, long offset, long bytes) throws IOException {
    SharedTensor whole = files.tensors.get(name);
    MappedFile file = whole == null ? retainSlab(name) : whole.tryRetain() ? whole.file : null;
    if (file == null) {
      throw new NoSuchFileException(name);
    }
    if (offset < 0 || offset > file.size || bytes > file.size - offset) {
      (whole != null ? whole : file).release();
      throw Wire.malformed("a tensor lies outside its file");
    }
    return new View(keeper, file, offset, whole);
  }

  private synchronized MappedFile retainSlab(String name) {
    Slab slab = slabs.get(name);
    return slab != null && slab.file.tryRetain() ? slab.file : null;
  }

  @Override
  public void close() {
    List<Slab> held;
    synchronized (this) {
      closed = true;
      held = List.copyOf(slabs.values());
      slabs.clear();
      withRoom.clear();
    }
    held.forEach(slab -> slab.file.release());
    files.removeFiles(prefix);
  }
}
