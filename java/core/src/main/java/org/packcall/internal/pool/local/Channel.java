package org.packcall.internal.pool.local;

import java.io.Closeable;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Threads;
import org.packcall.internal.wire.Frame;
import org.packcall.internal.wire.Wire;

/**
 * Java's end of a mailbox in shared memory, with its doorbell. channel.cpp is the other end, and
 * says why the accesses are ordered as they are.
 */
final class Channel implements Link {

  // Offsets in the mailbox.
  private static final int JAVA_POSTS = 0;
  private static final int JAVA_SIZE = 4;
  private static final int PYTHON_MAY_YIELD_MICROS = 8;
  private static final int PYTHON_POSTS = 64;
  private static final int PYTHON_SIZE = 68;
  private static final int PYTHON_YIELDED_MICROS = 72;
  private static final int JAVA_ASLEEP = 128;
  private static final int PYTHON_ASLEEP = 192;
  private static final int TAKEN = 256;
  private static final int CHUNK = 320;
  private static final int CHUNK_BYTES = 64 << 10;
  static final int MAILBOX_BYTES = CHUNK + CHUNK_BYTES;

  private static final long SPIN_NANOS = 100_000;
  private static final long SLOW_YIELD_NANOS = 1_000_000;
  private static final long SOON_NANOS = 20_000_000;
  private static final long MAX_PAUSE_NANOS = 250_000_000;
  private static final VarHandle INT =
      MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());

  private final Doorbell doorbell;
  private final MappedFile file;
  private final ByteBuffer mailbox;
  private final AtomicBoolean closed = new AtomicBoolean();
  private int posts;
  private int seen;
  private boolean yielding;
  private long pauseNanos = SLOW_YIELD_NANOS;
  private long yieldsResumeAt = System.nanoTime();

  /** Takes over a count on the file. */
  Channel(Doorbell doorbell, MappedFile file) {
    this.doorbell = doorbell;
    this.file = file;
    mailbox = file.window(0, MAILBOX_BYTES);
    setYielding(true);
  }

  @Override
  public boolean enter() {
    return file.tryRetain();
  }

  @Override
  public void leave() {
    file.release();
  }

  @Override
  public void send(Frame frame, Patience patience) throws Closed {
    int size = frame.position;
    mailbox.putInt(JAVA_SIZE, size);
    for (int sent = 0; ; ) {
      int piece = Math.min(CHUNK_BYTES, size - sent);
      mailbox.put(CHUNK, frame.buffer, sent, piece);
      post();
      sent += piece;
      if (sent == size) {
        return;
      }
      await(patience);
    }
  }

  @Override
  public int taken() {
    return (int) INT.getVolatile(mailbox, TAKEN);
  }

  @Override
  public boolean awaitIsReply(Patience patience) throws Closed {
    await(patience);
    byte kind = mailbox.get(CHUNK + Wire.KIND);
    return kind == Wire.RETURN || kind == Wire.RAISE;
  }

  @Override
  public int read(Frame frame, Patience patience) throws Closed {
    int size = mailbox.getInt(PYTHON_SIZE);
    if (size < Wire.HEADER_BYTES) {
      throw Wire.malformed("it ends too soon");
    }
    frame.position = 0;
    frame.reserve(size);
    for (int received = 0; ; ) {
      int piece = Math.min(CHUNK_BYTES, size - received);
      frame.buffer.put(received, mailbox, CHUNK, piece);
      received += piece;
      if (received == size) {
        return size;
      }
      post();
      await(patience);
    }
  }

  private void post() {
    INT.setVolatile(mailbox, JAVA_POSTS, ++posts);
    if ((int) INT.getVolatile(mailbox, PYTHON_ASLEEP) != 0) {
      Headroom.forWaiting();
      try {
        doorbell.ring();
      } catch (IOException gone) {
        // The wait for an answer finds that out.
      }
    }
  }

  private boolean arrived() {
    return (int) INT.getVolatile(mailbox, PYTHON_POSTS) != seen;
  }

  private void await(Patience patience) throws Closed {
    spin();
    while (!arrived()) {
      if (!sleep(patience.sleepMillis()) && !arrived()) {
        throw new Closed();
      }
    }
    seen++;
    if (yielding && mailbox.getInt(PYTHON_YIELDED_MICROS) > SLOW_YIELD_NANOS / 1000) {
      suspendYields(System.nanoTime());
    }
  }

  /** A reply that comes within microseconds is not worth a sleep, which costs tens of them. */
  private void spin() {
    for (int i = 0; i < 64; i++) {
      if (arrived()) {
        return;
      }
      Thread.onSpinWait();
    }
    long start = System.nanoTime();
    if (start - yieldsResumeAt < 0) {
      return;
    }
    setYielding(true);
    long now = start;
    while (!arrived() && now - start < SPIN_NANOS) {
      Thread.yield();
      now = System.nanoTime();
    }
    if (now - start > SLOW_YIELD_NANOS) {
      suspendYields(now);
    }
  }

  /**
   * With no core to spare, a yield gives away a whole time slice, while a sleeper is woken at once.
   * So both sides stop yielding when either finds it slow, for a pause that grows while that lasts.
   */
  private void suspendYields(long now) {
    boolean again = now - yieldsResumeAt < Math.max(pauseNanos, SOON_NANOS);
    pauseNanos = again ? Math.min(4 * pauseNanos, MAX_PAUSE_NANOS) : SLOW_YIELD_NANOS;
    yieldsResumeAt = now + pauseNanos;
    setYielding(false);
  }

  private void setYielding(boolean wanted) {
    if (yielding != wanted) {
      yielding = wanted;
      INT.setOpaque(mailbox, PYTHON_MAY_YIELD_MICROS, wanted ? (int) (SPIN_NANOS / 1000) : 0);
    }
  }

  /** False if the doorbell has closed. An interrupt ends the sleep. */
  private boolean sleep(long millis) {
    Headroom.forWaiting();
    INT.setVolatile(mailbox, JAVA_ASLEEP, 1);
    try {
      if (!arrived()) {
        doorbell.await(millis);
      }
      return true;
    } catch (IOException ended) {
      return false;
    } catch (OutOfMemoryError passing) {
      LockSupport.parkNanos(1_000_000); // a full heap says nothing against the worker
      return true;
    } finally {
      INT.setVolatile(mailbox, JAVA_ASLEEP, 0);
    }
  }

  @Override
  public void close() {
    Headroom.forUpkeep();
    closeQuietly(doorbell);
    if (!closed.getAndSet(true)) {
      file.release();
    }
  }

  /** It may be null. */
  static void closeQuietly(Closeable resource) {
    try {
      if (resource != null) {
        resource.close();
      }
    } catch (IOException failure) {
      Threads.log(System.Logger.Level.DEBUG, "cannot close " + resource, failure);
    }
  }
}
