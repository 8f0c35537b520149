package org.packcall.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Injects a module, bound to an interface or as a {@link org.packcall.Module}. The test need not
 * release it.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.PARAMETER, ElementType.FIELD})
public @interface PythonModule {
  /**
   * Which module.
   *
   * @return its name, as in an import statement
   */
  String value();
}
