package org.packcall.internal.carrier;

/** The right to make one call on a link. */
public class Tenure {
  /** What is to be done with the link in the background, before it is free again. */
  public volatile Runnable sequel;
}
