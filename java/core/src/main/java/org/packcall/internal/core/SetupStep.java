package org.packcall.internal.core;

/**
 * A call to a built-in that every interpreter must see.
 *
 * @param key names what the step sets, so that a later step can replace it; null for code
 * @param replayArgs used in place of {@code args} after the first interpreter
 * @param timeoutNanos applies to the first interpreter; 0 for none
 */
public record SetupStep(
    String key, String builtin, Object[] args, Object[] replayArgs, long timeoutNanos) {
  public static SetupStep of(String key, String builtin, Object... args) {
    return new SetupStep(key, builtin, args, args, 0);
  }
}
