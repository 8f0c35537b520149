package org.packcall.junit;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMValue;

/** Runs pytest from a {@code @TestFactory} method, and reports each case as a JUnit test. */
public final class PytestCases {
  /** As _embedded_pytest.py gives it. */
  private record Case(
      String file,
      String name,
      String path,
      int line,
      String outcome,
      String report,
      String output) {

    DynamicTest toTest() {
      URI source = URI.create(Path.of(path).toUri() + "?line=" + line);
      return DynamicTest.dynamicTest(name, source, this::replay);
    }

    private void replay() {
      System.out.print(output);
      if (outcome.equals("skipped")) {
        throw new TestAbortedException(report);
      }
      if (outcome.equals("failed")) {
        AssertionFailedError failure = new AssertionFailedError(file + "::" + name + "\n" + report);
        failure.setStackTrace(
            new StackTraceElement[] {new StackTraceElement("<python>", name, path, line)});
        throw failure;
      }
    }
  }

  private PytestCases() {}

  /**
   * Runs pytest to its end, with packcall's plugin. When Python is in this process, its tests see
   * this JVM's classes and registered functions.
   *
   * @param python where to run it; pytest must be installed there
   * @param tests a folder or a file
   * @param arguments more arguments for pytest, such as {@code "-k", "fast"}
   * @return a container for each file, with a test for each case
   * @throws IllegalArgumentException if {@code tests} does not exist
   * @throws PythonException if there are no tests, or pytest itself fails
   */
  public static Stream<DynamicNode> run(Python python, Path tests, String... arguments) {
    Path absolute = tests.toAbsolutePath().normalize();
    if (!Files.exists(absolute)) {
      throw new IllegalArgumentException(
          absolute + " does not exist; give the folder of the pytest tests");
    }
    Case[] cases;
    Function run = python.function("packcall.testing._junit", "run_pytest");
    try (TVMValue result = run.call(absolute, List.of(arguments))) {
      cases = result.as(Case[].class);
    }
    return Stream.of(cases)
        .collect(groupingBy(Case::file, LinkedHashMap::new, mapping(Case::toTest, toList())))
        .entrySet()
        .stream()
        .map(file -> DynamicContainer.dynamicContainer(file.getKey(), file.getValue()));
  }
}
