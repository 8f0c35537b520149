package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.packcall.junit.Outcomes.assertMentions;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.packcall.Python;
import org.packcall.PythonException;

class PytestCasesTest {
  @WithPython
  @AllowLeaks
  @Tag(SampleFilter.SAMPLE)
  static class Sample {
    @TestFactory
    Stream<DynamicNode> pytest(Python python) {
      python.register("host.twice", args -> 2 * args[0].asLong());
      return PytestCases.run(python, Path.of("src/test/python/cases"), "-p", "no:cacheprovider");
    }
  }

  @Test
  void reportsEachCase() {
    Map<String, String> outcomes = Outcomes.of(Sample.class);
    assertEquals("SUCCESSFUL", outcomes.get("pytest(Python)"));
    assertEquals("SUCCESSFUL", outcomes.get("test_calls_the_hosting_jvm[1]"));
    assertEquals("SUCCESSFUL", outcomes.get("test_calls_the_hosting_jvm[2]"));
    assertEquals("SUCCESSFUL", outcomes.get("test_sees_the_test_classes"));
    assertMentions(outcomes.get("test_fails"), "FAILED", "assert 4 == 5", "test_outcomes.py:");
    assertMentions(outcomes.get("test_skips"), "ABORTED", "not today");
    assertMentions(outcomes.get("test_a_subtest_fails_and_one_skips"), "FAILED", "the first");
    assertMentions(outcomes.get("test_a_subtest_fails_and_the_case_skips"), "FAILED", "the first");
    assertEquals("SUCCESSFUL", outcomes.get("test_a_subtest_skips"));
    assertMentions(outcomes.get("test_leaks"), "FAILED", "1 handle(s)");
  }

  private static Executable onlyCase(Python python, Path folder, String source) throws IOException {
    Files.writeString(Files.createDirectories(folder).resolve("test_same_name.py"), source);
    var file =
        (DynamicContainer) PytestCases.run(python, folder, "-Werror").findFirst().orElseThrow();
    return ((DynamicTest) file.getChildren().findFirst().orElseThrow()).getExecutable();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void laterRunsSeeTheirOwnFiles(boolean onWorker, @TempDir Path folder) throws IOException {
    try (Python python = onWorker ? Python.builder().workers(1).start() : Python.start()) {
      Executable first = onlyCase(python, folder.resolve("a"), "def test_it(): assert 0, 'first'");
      Executable broken = onlyCase(python, folder.resolve("b"), "def test_it(:");
      assertMentions(assertThrows(AssertionError.class, first).getMessage(), "first");
      assertMentions(assertThrows(AssertionError.class, broken).getMessage(), "SyntaxError");
    }
  }

  @Test
  void runningNothingIsAnError(@TempDir Path folder) {
    try (Python python = Python.start()) {
      Path absent = folder.resolve("absent");
      assertMentions(
          assertThrows(IllegalArgumentException.class, () -> PytestCases.run(python, absent))
              .getMessage(),
          "absent does not exist");
      assertMentions(
          assertThrows(PythonException.class, () -> PytestCases.run(python, folder)).getMessage(),
          "found no tests");
      assertMentions(
          assertThrows(PythonException.class, () -> PytestCases.run(python, folder, "--wrong"))
              .getMessage(),
          "unrecognized arguments: --wrong");
    }
  }
}
