package org.packcall;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;

/** Starts workers on this machine, which are reached through shared memory. */
final class LocalLauncher implements Launcher {
  private final Installation installation;
  private final SharedFiles files = new SharedFiles();
  private final AtomicLong names = new AtomicLong();

  LocalLauncher(Installation installation) {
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
