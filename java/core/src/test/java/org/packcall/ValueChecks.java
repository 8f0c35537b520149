package org.packcall;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.junit.jupiter.api.function.Executable;

/** What the tests of values, objects and binding share. */
final class ValueChecks {
  private ValueChecks() {}

  /** Makes a Python module of this source in every interpreter. */
  static Module defineModule(String name, String source) {
    Python py = Hosts.python();
    String hex = HexFormat.of().formatHex(source.getBytes(StandardCharsets.UTF_8));
    py.exec(
        """
        import sys, types
        sys.modules['%1$s'] = types.ModuleType('%1$s')
        exec(bytes.fromhex('%2$s').decode(), vars(sys.modules['%1$s']))
        """
            .formatted(name, hex));
    return py.importModule(name);
  }

  static void assertRefused(Executable action, String... parts) {
    assertRefused(IllegalArgumentException.class, action, parts);
  }

  static void assertRefused(Class<? extends Throwable> type, Executable action, String... parts) {
    String message = assertThrows(type, action).getMessage();
    for (String part : parts) {
      assertTrue(message.contains(part), () -> "'" + part + "' is not in: " + message);
    }
  }
}
