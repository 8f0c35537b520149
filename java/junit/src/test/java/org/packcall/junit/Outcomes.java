package org.packcall.junit;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.util.Map;
import java.util.TreeMap;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.testkit.engine.EngineTestKit;

/** Runs a sample test class, some of whose tests fail on purpose. */
final class Outcomes {
  private Outcomes() {}

  /** By display name: the status, and then the message if there is one. */
  static Map<String, String> of(Class<?> sample) {
    Map<String, String> outcomes = new TreeMap<>();
    EngineTestKit.engine("junit-jupiter")
        .selectors(selectClass(sample))
        .execute()
        .allEvents()
        .finished()
        .stream()
        .forEach(
            event -> {
              TestExecutionResult result = event.getRequiredPayload(TestExecutionResult.class);
              String message =
                  result.getThrowable().map(thrown -> " " + thrown.getMessage()).orElse("");
              outcomes.put(
                  event.getTestDescriptor().getDisplayName(), result.getStatus() + message);
            });
    return outcomes;
  }

  static void assertMentions(String outcome, String... parts) {
    for (String part : parts) {
      assertTrue(
          outcome != null && outcome.contains(part), () -> "no '" + part + "' in: " + outcome);
    }
  }
}
