package org.packcall;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Names the Python type that a record, enum or interface stands for: the key given to {@code
 * packcall.typed_object}. Without it, the key is the class's name.
 *
 * <p>A record with this annotation refuses a Python object that is not of that type.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface TypeKey {
  /**
   * The key.
   *
   * @return a name such as {@code "shop.Order"}
   */
  String value();
}
