package org.packcall.internal.pool.local;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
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
  private static final int MAX_MAPPINGS = 64;

  private record Place(MappedFile file, long offset) {}

  private final class Block extends Room {
    private final Place place;
    private final long size;

    private Block(Place place, long size) {
      this.place = place;
      this.size = size;
    }

    WorkerMemory owner() {
      return WorkerMemory.this;
    }

    @Override
    public long size() {
      return size;
    }

    @Override
    public Peer.Placement placement() {
      retain();
      return new Peer.Placement(this, place.file().name, place.offset());
    }

    @Override
    public ByteBuffer window(long offset, int length) {
      return place.file().window(place.offset() + offset, length);
    }

    @Override
    public Location location() {
      return place.file().location(place.offset());
    }

    @Override
    public void free() {
      vacate(place, size);
    }
  }

  /** A tensor that came from the worker. It outlives the worker, as the mapping does. */
  private static final class View extends Storage.Borrowed {
    private final Place place;

    /** The tensor from {@code empty} that this is a part of, if any. */
    private final SharedTensor whole;

    View(Remote keeper, Place place, SharedTensor whole) {
      super(keeper);
      this.place = place;
      this.whole = whole;
    }

    @Override
    public ByteBuffer window(long offset, int length) {
      return place.file().window(place.offset() + offset, length);
    }

    @Override
    public ByteBuffer escape(long offset, int length) {
      return place.file().escape(this, place.offset() + offset, length);
    }

    @Override
    public Location location() {
      return place.file().location(place.offset());
    }

    @Override
    public void free() {
      super.free();
      if (whole != null) {
        whole.release();
      }
    }
  }

  private final SharedFiles files;
  private final String prefix;
  private final Map<Long, Deque<Place>> vacant = new HashMap<>();
  private final Map<String, MappedFile> mappings = new LinkedHashMap<>(16, 0.75f, true);
  private long idleBytes;
  private boolean closed;

  WorkerMemory(SharedFiles files, String workerName) {
    this.files = files;
    prefix = workerName + "-";
  }

  @Override
  public Peer.Placement inPlace(Storage memory) {
    if (memory instanceof Block block && block.owner() == this) {
      return block.placement();
    }
    SharedTensor whole =
        memory instanceof View view ? view.whole : memory instanceof SharedTensor own ? own : null;
    if (whole == null || whole.files != files) {
      return null;
    }
    whole.retain();
    return new Peer.Placement(
        whole, whole.file.name, memory instanceof View view ? view.place.offset() : 0);
  }

  @Override
  public Room allocate(long bytes) {
    long size =
        bytes > LARGEST_IDLE_BLOCK
            ? bytes
            : Long.highestOneBit(Math.max(bytes, SMALLEST_BLOCK) - 1) << 1;
    synchronized (this) {
      Deque<Place> places = vacant.get(size);
      if (places != null && !places.isEmpty()) {
        idleBytes -= size >= SLAB_BYTES ? size : 0;
        return new Block(places.pop(), size);
      }
    }
    MappedFile file = create("j", Math.max(size, SLAB_BYTES));
    for (long offset = size; offset < SLAB_BYTES; offset += size) {
      vacate(new Place(file, offset), size);
    }
    return new Block(new Place(file, 0), size);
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

  private void vacate(Place place, long size) {
    synchronized (this) {
      if (closed) {
        return; // a result may still be a view of it, with no worker left to hold it for us
      }
      if (size < SLAB_BYTES || (size <= LARGEST_IDLE_BLOCK && idleBytes + size <= MAX_IDLE_BYTES)) {
        idleBytes += size >= SLAB_BYTES ? size : 0;
        vacant.computeIfAbsent(size, unused -> new ArrayDeque<>()).push(place);
        return;
      }
    }
    place.file().discard();
  }

  @Override
  public Storage view(Remote keeper, String name, long offset, long bytes) throws IOException {
    SharedTensor whole = files.tensors.get(name);
    MappedFile file = whole != null ? whole.file : mapping(name);
    if (offset < 0 || offset > file.size || bytes > file.size - offset) {
      throw Wire.malformed("a tensor lies outside its file");
    }
    if (whole != null && !whole.tryRetain()) {
      throw new NoSuchFileException(name);
    }
    return new View(keeper, new Place(file, offset), whole);
  }

  private synchronized MappedFile mapping(String name) throws IOException {
    MappedFile file = mappings.get(name);
    if (file == null) {
      file = new MappedFile(name, files.path(name));
      mappings.put(name, file);
      if (mappings.size() > MAX_MAPPINGS) {
        mappings.remove(mappings.keySet().iterator().next());
      }
    }
    return file;
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      vacant.clear();
      mappings.clear();
    }
    files.removeFiles(prefix);
  }
}
