package org.packcall.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Injects a function, as a {@link org.packcall.Function} or as any functional interface. The test
 * need not release it.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.PARAMETER, ElementType.FIELD})
public @interface PythonFunction {
  /**
   * Which function.
   *
   * @return its name in the registry, or in {@link #module}
   */
  String value();

  /**
   * Where the function is.
   *
   * @return a module to import; by default the function is taken from the registry
   */
  String module() default "";
}
