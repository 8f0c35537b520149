package org.packcall.internal.gateway;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.packcall.internal.core.Scope;
import org.packcall.internal.util.Threads;

/** The two ways in which a JVM gets a gateway with no code of its own. Both allow classes. */
public final class Entrances {
  /** The deadline of a service's calls to its clients, unless it sets another. */
  public static final long DEFAULT_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(60);

  private static final long EXIT_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static volatile Listener ofSpawner;

  private Entrances() {}

  private static Listener open(String socket, long timeoutNanos) {
    Listener listener = new Listener(Path.of(socket));
    listener.allowsClasses = true;
    listener.timeoutNanos = timeoutNanos;
    return listener;
  }

  /** For {@code -javaagent:packcall.jar=SOCKET}. An exception here would abort the JVM. */
  public static void premain(String socket) {
    try {
      if (socket == null || socket.isBlank()) {
        throw new IllegalArgumentException("name a socket, as in -javaagent:packcall.jar=app.sock");
      }
      if (Boolean.getBoolean("packcall.spawned")) {
        Threads.daemon("packcall-lifeline", serveSpawner(socket)).start();
        while (ofSpawner.anyClient() == null) { // the program may ask for Python at once
          LockSupport.parkNanos(1_000_000);
        }
      } else {
        open(socket, DEFAULT_TIMEOUT_NANOS).start();
      }
    } catch (RuntimeException failure) {
      System.err.println("packcall: " + failure.getMessage());
      System.exit(1);
    }
  }

  /** For {@code spawn_jvm}. */
  public static void main(String[] args) {
    serveSpawner(args[0]).run();
  }

  /** The result ends this JVM with its Python, which holds the other end of stdin. */
  private static Runnable serveSpawner(String socket) {
    InputStream lifeline = System.in;
    System.setIn(InputStream.nullInputStream());
    Thread halt =
        Threads.daemon(
            "packcall-halt",
            () -> {
              long start = System.nanoTime();
              while (System.nanoTime() - start < EXIT_NANOS) {
                LockSupport.parkNanos(EXIT_NANOS / 10);
              }
              Runtime.getRuntime().halt(1); // a shutdown hook is stuck
            });
    (ofSpawner = open(socket, 0)).start();
    return () -> {
      try {
        lifeline.transferTo(OutputStream.nullOutputStream());
      } catch (IOException cut) {
        // Python has gone all the same.
      } finally {
        halt.start();
        System.exit(0);
      }
    };
  }

  /** A new view of the Python that spawned this JVM; null if none did. */
  public static Scope openSpawner(long timeoutNanos) {
    Client spawner = ofSpawner == null ? null : ofSpawner.anyClient();
    return spawner == null ? null : spawner.open(timeoutNanos);
  }
}
