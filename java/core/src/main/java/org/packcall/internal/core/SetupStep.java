package org.packcall.internal.core;

/**
 * A call to a built-in that every interpreter must see.
 *
 * @param key names what the step sets, so that a later step can replace it; null for code
 * @param replayArgs used in place of {@code args} after the first interpreter
 * @param timeoutNanos applies to the first interpreter; 0 for none
 */
public record SetupStep(
    Effect effect,
    String key,
    String builtin,
    Object[] args,
    Object[] replayArgs,
    long timeoutNanos) {
  /** What tells whether an interpreter that starts later needs the step. */
  public enum Effect {
    LASTS,
    /** It returns whether its key is new. */
    SETS,
    /** It returns whether its key was set. */
    UNSETS,
    /** It ends something that a later interpreter will never have. */
    PASSES
  }

  public static SetupStep of(Effect effect, String key, String builtin, Object... args) {
    return new SetupStep(effect, key, builtin, args, args, 0);
  }
}
