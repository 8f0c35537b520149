package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the manual's JUnit example, whose test factory is given the manual's pytest example. */
class ManualTest {
  private static String block(String language) throws IOException {
    String page = Files.readString(Path.of("../../docs/testing.md"));
    return page.split("```" + language + "\n")[1].split("```")[0];
  }

  @Test
  void examplesPass(@TempDir Path folder) throws Exception {
    Files.writeString(folder.resolve("test_example.py"), block("python"));
    String example = block("java junit").replace("src/test/python", folder.toString());
    Path source = Files.writeString(folder.resolve("ExampleTest.java"), example);
    assertEquals(0, ToolProvider.getSystemJavaCompiler().run(null, null, null, source.toString()));
    try (var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      Map<String, String> outcomes = Outcomes.of(loader.loadClass("ExampleTest"));
      assertEquals(Set.of("SUCCESSFUL"), Set.copyOf(outcomes.values()), outcomes::toString);
      assertEquals(
          3,
          outcomes.keySet().stream()
              .filter(name -> name.startsWith("test_a_") || name.startsWith("test_what"))
              .count());
    }
  }
}
