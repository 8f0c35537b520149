package org.packcall.internal.pool.local;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.packcall.internal.util.Platform;

/**
 * Doorbells that are Windows' named pipes. Java can open one but not make one, so Python makes the
 * announcer, and tells the name of each further pipe on it. No selector is used: it may open TCP.
 */
final class Pipes implements Doorbell.Door {
  private final String name;
  private volatile Bell announcer;
  private volatile boolean closed;

  Pipes(Path address) {
    name = address.getParent().getFileName() + "-" + address.getFileName();
  }

  @Override
  public Doorbell accept() throws IOException {
    if (announcer == null) {
      try {
        announcer = new Bell(name);
      } catch (NoSuchFileException pythonIsStarting) {
        LockSupport.parkNanos(5_000_000);
        return null;
      }
    }
    if (closed) {
      announcer.close();
    }
    StringBuilder announced = new StringBuilder();
    for (byte letter; (letter = announcer.readRole()) != '\n'; ) {
      announced.append((char) letter);
    }
    try {
      return new Bell(announced.toString());
    } finally {
      announcer.ring();
    }
  }

  /** A pipe is in no folder, so nothing can remove it. */
  @Override
  public void repair() {}

  @Override
  public void close() {
    closed = true;
    Channel.closeQuietly(announcer);
  }

  private static final class Bell implements Doorbell {
    private final AsynchronousFileChannel pipe;
    private final ByteBuffer heard = ByteBuffer.allocateDirect(64);
    private final ByteBuffer rung = ByteBuffer.allocateDirect(1);

    /** A read cannot be taken back, so one that outlasts a wait serves the next. */
    private Future<Integer> reading;

    Bell(String name) throws IOException {
      pipe = AsynchronousFileChannel.open(Platform.namedPipe(name), READ, WRITE);
    }

    @Override
    public byte readRole() throws IOException {
      while (!read(1, 0)) {
        Thread.interrupted(); // it is a thread of our own
      }
      return heard.get(0);
    }

    @Override
    public void answer(byte[] bytes) {
      pipe.write(ByteBuffer.wrap(bytes), 0);
    }

    @Override
    public void ring() {
      pipe.write(rung.duplicate(), 0);
    }

    @Override
    public void await(long millis) throws IOException {
      read(heard.capacity(), millis);
    }

    private boolean read(int most, long millis) throws IOException {
      if (reading == null) {
        reading = pipe.read(heard.clear().limit(most), 0);
      }
      try {
        if ((millis == 0 ? reading.get() : reading.get(millis, TimeUnit.MILLISECONDS)) < 0) {
          throw new EOFException();
        }
        reading = null;
        return true;
      } catch (TimeoutException silence) {
        return false;
      } catch (InterruptedException interrupt) {
        Thread.currentThread().interrupt();
        return false;
      } catch (ExecutionException ended) {
        throw new IOException(ended.getCause());
      }
    }

    @Override
    public void close() throws IOException {
      pipe.close();
    }
  }
}
