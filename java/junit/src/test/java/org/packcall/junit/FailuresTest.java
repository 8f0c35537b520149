package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.fail;
import static org.packcall.junit.Outcomes.assertMentions;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.packcall.Function;
import org.packcall.Python;

/** What the extension says when a test leaks, or asks for something that is not there. */
class FailuresTest {
  @WithPython
  @Tag(SampleFilter.SAMPLE)
  static class Sample {
    final List<Object> kept = new ArrayList<>();

    @Test
    void leaksInJava(Python python) {
      kept.add(python.eval("object()"));
    }

    @Test
    void leaksInPython(Python python) {
      python.exec("import packcall\nleaked = packcall.Function.convertFunc(print)");
    }

    @Test
    void releases(Python python) {
      python.eval("object()").release();
    }

    @Test
    @AllowLeaks
    void mayLeak(Python python) {
      kept.add(python.eval("object()"));
    }

    @Test
    void failsFirst(Python python) {
      kept.add(python.eval("object()"));
      fail("its own failure");
    }

    @Test
    void missingFunction(@PythonFunction("no.such") Function function) {}

    @Test
    void missingModule(@PythonModule("no_such_module") Runnable module) {}
  }

  @WithPython(path = "no/such/folder")
  @Tag(SampleFilter.SAMPLE)
  static class WrongPath {
    @Test
    void neverRuns() {}
  }

  @Test
  void eachMistakeFailsItsOwnTest() {
    Map<String, String> outcomes = Outcomes.of(Sample.class);
    assertMentions(
        outcomes.get("leaksInJava(Python)"),
        "FAILED",
        "1 handle(s)",
        "Sample.leaksInJava",
        "@AllowLeaks");
    assertMentions(outcomes.get("leaksInPython(Python)"), "FAILED", "1 handle(s)", "<exec>");
    assertEquals("SUCCESSFUL", outcomes.get("releases(Python)"));
    assertEquals("SUCCESSFUL", outcomes.get("mayLeak(Python)"));
    assertEquals("FAILED its own failure", outcomes.get("failsFirst(Python)"));
    assertMentions(
        outcomes.get("missingFunction(Function)"),
        "FAILED",
        "no function is registered as 'no.such'");
    assertMentions(
        outcomes.get("missingModule(Runnable)"), "FAILED", "No module named 'no_such_module'");
  }

  @Test
  void wrongPathIsNamed() {
    assertMentions(
        Outcomes.of(WrongPath.class).get("FailuresTest$WrongPath"), "FAILED", "no/such/folder");
  }
}
