package org.packcall;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.packcall.internal.core.Scope;

/** Which {@link Python} the static methods act on. In-process ones all share one registry. */
final class DefaultPython {
  private static final List<Python> OPEN = new CopyOnWriteArrayList<>();
  private static final ReentrantLock FIRST_START = new ReentrantLock();
  private static volatile Python chosen;
  private static volatile boolean everOpened;

  private DefaultPython() {}

  static void opened(Python python) {
    OPEN.add(python);
    everOpened = true;
  }

  /** False if it was closed already. */
  static boolean closed(Python python) {
    if (chosen == python) {
      chosen = null;
    }
    return OPEN.remove(python);
  }

  static void choose(Python python) {
    chosen = python;
  }

  static Python current() {
    Python preferred = chosen;
    if (preferred != null) {
      return preferred;
    }
    if (!everOpened) {
      startFirst();
    }
    // The newest view, so that names go when the code that made them closes it.
    Python newest = null;
    for (Python python : OPEN) {
      if (newest != null && newest.scope.transport != python.scope.transport) {
        throw new IllegalStateException(
            "several registries are open; call the method on one Python, or choose one with"
                + " makeDefault()");
      }
      newest = python;
    }
    if (newest == null) {
      throw new IllegalStateException(
          "every Python has been closed; start another with Python.start()");
    }
    return newest;
  }

  /** For what any Python can tell. With none open, a worker is started just for that. */
  static boolean askAny(Predicate<Scope> question) {
    Python preferred = chosen;
    Python open = preferred != null ? preferred : OPEN.stream().findFirst().orElse(null);
    if (open != null) {
      return question.test(open.scope);
    }
    Scope own = Python.builder().workers(1).startUnlisted();
    try {
      return question.test(own);
    } finally {
      own.transport.close(own);
    }
  }

  private static void startFirst() {
    FIRST_START.lock();
    try {
      if (!everOpened) {
        Python.start();
      }
    } finally {
      FIRST_START.unlock();
    }
  }
}
