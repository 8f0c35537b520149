package org.packcall.internal.core;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.packcall.Function;
import org.packcall.TVMValue;

/** The Java end of Python's logging: each record goes to the System.Logger "python.NAME". */
public final class Logs implements Function.Callback {
  private static final System.Logger.Level[] LEVELS = {
    System.Logger.Level.TRACE,
    System.Logger.Level.DEBUG,
    System.Logger.Level.INFO,
    System.Logger.Level.WARNING,
    System.Logger.Level.ERROR
  };

  // Held, because java.util.logging forgets the settings of a logger that nobody refers to.
  private final Map<String, System.Logger> loggers = new ConcurrentHashMap<>();

  /** The lowest Python level that the logger "python" lets through. */
  public static int lowestLevel() {
    int index = 0;
    while (index < LEVELS.length - 1 && !System.getLogger("python").isLoggable(LEVELS[index])) {
      index++;
    }
    return 10 * index;
  }

  @Override
  public Object invoke(TVMValue... args) {
    System.Logger logger =
        loggers.computeIfAbsent(args[0].asString(), name -> System.getLogger("python." + name));
    logger.log(
        LEVELS[(int) Math.max(0, Math.min(LEVELS.length - 1, args[1].asLong() / 10))],
        args[2].asString());
    return null;
  }
}
