package org.packcall.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.ResourceLock;

/**
 * Starts Python for a test class, and closes it after the last test.
 *
 * <p>Methods and constructors may take a {@link org.packcall.Python}, and test methods a {@link
 * Fakes}. Parameters and fields may be marked {@link PythonFunction} or {@link PythonModule}. After
 * each test the registry is restored, and the test fails if it left a handle unreleased. As the
 * registry is shared, such classes run one at a time even when JUnit runs others in parallel.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@ExtendWith(PythonExtension.class)
@ResourceLock("org.packcall")
public @interface WithPython {
  /**
   * The interpreter to use.
   *
   * @return an interpreter, or a venv or conda folder; by default it is found as usual
   */
  String executable() default "";

  /**
   * Where the Python code is.
   *
   * @return folders to import from, relative to the working directory
   */
  String[] path() default {};

  /**
   * Where Python runs.
   *
   * @return a number of worker processes, or 0 to run in this process
   */
  int workers() default 0;
}
