package org.packcall;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Gives a bound method a deadline, as {@link Function#withTimeout} does. On an interface, it
 * applies to each of its methods that has no nearer one.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface Timeout {
  /**
   * The time that a call may take; for a stream, each item.
   *
   * @return 1 or more
   */
  long millis();
}
