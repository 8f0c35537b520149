package org.packcall.internal.carrier;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.packcall.WorkerDiedException;
import org.packcall.internal.Failures;
import org.packcall.internal.util.Headroom;
import org.packcall.internal.util.Platform;
import org.packcall.internal.util.Threads;

/** A child interpreter as the operating system sees it: its end, and its last words. */
public final class WorkerProcess {
  private static final int TAIL_BYTES = 4096;
  private static final int TAIL_LINES = 30;

  // Its stdin is the lifeline: once that closes, the worker removes the folders of the whole pool.
  // Process.destroy would close it.
  private final Process process;
  private final CountDownLatch exited = new CountDownLatch(1);
  private final CountDownLatch drained = new CountDownLatch(1);
  private final byte[] tail = new byte[TAIL_BYTES];
  private int tailLength;
  private volatile String killedBecause;

  public WorkerProcess(ProcessBuilder builder) throws IOException {
    process =
        builder
            .redirectInput(ProcessBuilder.Redirect.PIPE)
            .redirectOutput(ProcessBuilder.Redirect.INHERIT)
            .redirectError(ProcessBuilder.Redirect.PIPE)
            .redirectErrorStream(false)
            .start();
  }

  /** Starts passing on stderr, and has {@code onExit} run once the process has ended. */
  public void watch(Runnable onExit) {
    Runnable exit = this::waitForExit;
    InputStream stderr = process.getErrorStream();
    Runnable pump = () -> pump(stderr);
    Thread pumping =
        Threads.daemon(
            "packcall-stderr-" + pid(),
            () -> {
              // It keeps the JDK from closing the pipe first, which on a full heap loses it.
              synchronized (stderr) {
                Threads.persist(pump);
              }
            });
    Thread watching =
        Threads.daemon(
            "packcall-watch-" + pid(),
            () -> {
              Threads.persist(exit);
              exited.countDown();
              Threads.persist(onExit);
            });
    pumping.start();
    watching.start();
  }

  /** The system is asked too, as a full heap can end the JDK's thread that would tell us. */
  private void waitForExit() {
    while (process.isAlive() && process.toHandle().isAlive()) {
      try {
        process.waitFor(2, TimeUnit.SECONDS);
      } catch (InterruptedException ignored) {
        // Only the process's end may end this thread.
      }
    }
    try {
      Headroom.forUpkeep();
      process.getOutputStream().close();
    } catch (IOException unread) {
      // Nothing was written to it.
    }
  }

  private void pump(InputStream stderr) {
    byte[] bytes = new byte[TAIL_BYTES];
    try {
      for (int count; (count = stderr.read(bytes)) > 0; ) {
        keep(bytes, count);
        try {
          System.err.write(bytes, 0, count);
          System.err.flush();
        } catch (RuntimeException | VirtualMachineError unwritten) {
          // With this thread gone, the worker's own writes would fail.
        }
      }
      Headroom.forUpkeep();
      stderr.close();
    } catch (IOException closed) {
      // The process has ended.
    }
    drained.countDown();
  }

  private synchronized void keep(byte[] bytes, int count) {
    int kept = Math.min(tailLength, TAIL_BYTES - count);
    System.arraycopy(tail, tailLength - kept, tail, 0, kept);
    System.arraycopy(bytes, 0, tail, kept, count);
    tailLength = kept + count;
  }

  private synchronized String lastLines() {
    List<String> lines =
        new String(tail, 0, tailLength, StandardCharsets.UTF_8).strip().lines().toList();
    return String.join("\n", lines.subList(Math.max(0, lines.size() - TAIL_LINES), lines.size()));
  }

  public long pid() {
    return process.pid();
  }

  public boolean isAlive() {
    return exited.getCount() != 0 && process.isAlive();
  }

  public boolean awaitExit(long millis) {
    return Threads.await(exited, millis);
  }

  public boolean wasKilled() {
    return killedBecause != null;
  }

  /** Kills it, and the processes that it has started. */
  public void kill(String because) {
    if (!isAlive()) {
      return;
    }
    if (killedBecause == null) {
      killedBecause = because;
    }
    List<ProcessHandle> descendants;
    try {
      descendants = process.descendants().toList();
    } finally {
      process.toHandle().destroyForcibly();
    }
    descendants.forEach(ProcessHandle::destroyForcibly);
  }

  /** For a process whose connection has ended: waits for its end, and sees to it if need be. */
  public void ensureEnded() {
    if (!awaitExit(1000)) {
      kill("it closed its connection");
      awaitExit(2000);
    }
  }

  /** Says how it ended, after {@code context}. */
  public WorkerDiedException obituary(String context) {
    ensureEnded();
    if (!Threads.await(drained, 200)) {
      drained.countDown(); // a child of its own holds the pipe open
    }
    int code = process.isAlive() ? -1 : process.exitValue();
    String how =
        killedBecause == null
            ? Platform.describeExit(code)
            : "was stopped because " + killedBecause;
    return Failures.workerDied(context + "worker " + pid() + " " + how, code, lastLines(), null);
  }
}
