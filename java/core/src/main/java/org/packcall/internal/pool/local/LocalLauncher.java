package org.packcall.internal.pool.local;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.env.Installation;
import org.packcall.internal.tensor.Storage;

/** Starts workers on this machine, which are reached through shared memory. */
public final class LocalLauncher implements Launcher {
  private final Installation installation;
  private final SharedFiles files = new SharedFiles();
  private final AtomicLong names = new AtomicLong();

  public LocalLauncher(Installation installation) {
    this.installation = installation;
  }

  @Override
  public Child launch(int links) throws IOException {
    return new LocalChild(
        installation, files, "w" + Long.toString(names.incrementAndGet(), 36), links);
  }

  @Override
  public Storage allocate(long bytes) {
    return new SharedTensor(files, bytes);
  }

  @Override
  public void close() {
    files.close();
  }
}
