package org.packcall.junit;

import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;

/** Hides the classes that fail on purpose from the build; only {@link Outcomes} runs them. */
public final class SampleFilter implements PostDiscoveryFilter {
  static final String SAMPLE = "sample";

  @Override
  public FilterResult apply(TestDescriptor test) {
    return TagFilter.excludeTags(SAMPLE).apply(test);
  }
}
