package org.packcall.internal.pool.local;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.carrier.WorkerProcess;
import org.packcall.internal.env.Installation;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.util.Headroom;

/** Starts workers on this machine, which are reached through shared memory. */
public final class LocalLauncher implements Launcher {
  /** torch, BLAS, Arrow and TVM all fall back on it. */
  private static final String OPENMP = "OMP_NUM_THREADS";

  /** The last is for packcall's own ONNX runtime. */
  private static final List<String> THREAD_LIMITS =
      List.of(
          OPENMP,
          "NUMBA_NUM_THREADS",
          "POLARS_MAX_THREADS",
          "RAYON_NUM_THREADS",
          "VECLIB_MAXIMUM_THREADS",
          "PACKCALL_THREADS");

  private static final List<String> AHEAD_OF_OPENMP =
      List.of("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS", "TVM_NUM_THREADS");

  private final Installation installation;
  private final Path directory;
  private final int threads;
  private final int workers;
  private final SharedFiles files = new SharedFiles();

  /** {@code directory} may be null, and {@code threads} 0, for the defaults. */
  public LocalLauncher(Installation installation, Path directory, int threads, int workers) {
    this.installation = installation;
    this.directory = directory;
    this.threads = threads;
    this.workers = workers;
  }

  @Override
  public Child launch(int links, Map<String, String> variables) throws IOException {
    ProcessBuilder command =
        installation.command("import packcall._hosts.worker.worker as w; w.main()");
    if (directory != null) {
      command.directory(directory.toFile());
    }
    Map<String, String> environment = command.environment();
    if (threads != 0) {
      environment.keySet().removeAll(AHEAD_OF_OPENMP);
      THREAD_LIMITS.forEach(name -> environment.put(name, Integer.toString(threads)));
    }
    Installation.set(command, variables);
    // Where the machine has more cores than the JVM may use, one worker needs a limit too.
    String share =
        Integer.toString(Math.max(1, Runtime.getRuntime().availableProcessors() / workers));
    String chosen = environment.getOrDefault(OPENMP, "");
    THREAD_LIMITS.forEach(
        name -> environment.putIfAbsent(name, chosen.matches("[1-9]\\d{0,4}") ? chosen : share));
    Headroom.forUpkeep();
    LocalEndpoint endpoint = new LocalEndpoint(files);
    try {
      command.command().addAll(endpoint.directions());
      command.command().add(Integer.toString(links));
      return new Child(new WorkerProcess(command), endpoint);
    } catch (Throwable failure) {
      endpoint.discard();
      throw failure;
    }
  }

  @Override
  public Storage allocate(long bytes) {
    return files.allocate(bytes);
  }

  @Override
  public void repair() {
    files.restore();
  }

  @Override
  public void close() {
    files.close();
  }
}
