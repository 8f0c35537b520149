package org.packcall;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** Python's logging and output in System.Logger, which here is java.util.logging. */
class LoggingConformance {
  @Test
  void recordsWarningsAndPrintsReachJavaUntilClose() {
    List<String> lines = new CopyOnWriteArrayList<>();
    Map<String, String> context = new HashMap<>();
    java.util.logging.Logger python = java.util.logging.Logger.getLogger("python");
    java.util.logging.Handler handler =
        new java.util.logging.StreamHandler() {
          @Override
          public void publish(java.util.logging.LogRecord record) {
            lines.add(record.getLoggerName() + " " + record.getLevel() + " " + record.getMessage());
          }
        };
    python.addHandler(handler);
    python.setUseParentHandlers(false);
    try (Python py = Hosts.builder().routeLogging().routeOutput().context(() -> context).start()) {
      py.exec(
          """
          import logging, sys, warnings
          logging.getLogger('app').error('%d {0}', 7)
          logging.getLogger('app').debug('hidden')
          print('one', 2)
          print('bad', file=sys.stderr)
          warnings.warn('careful')
          async def later(): logging.getLogger('app').error('late'); print('printed')
          """);
      context.put("request", "r\n1");
      py.function("__main__", "later").call();
    }
    Hosts.python().exec("import logging; logging.getLogger('app').info('after close')");
    python.removeHandler(handler);
    assertEquals(
        List.of("python.app SEVERE 7 {0}", "python.stdout INFO one 2", "python.stderr WARNING bad"),
        lines.subList(0, 3));
    assertTrue(lines.get(3).matches("(?s)python.py.warnings WARNING .*careful.*"), lines.get(3));
    assertEquals(
        List.of("python.app SEVERE [request=r 1] late", "python.stdout INFO [request=r 1] printed"),
        lines.subList(4, lines.size()));
  }

  @Test
  void printingNeverCorruptsACall() {
    assertEquals(
        5, Hosts.python().eval("__import__('os').write(1, b'\\x01\\x02 \\n') + 1").asLong());
  }
}
