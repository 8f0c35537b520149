package org.packcall.junit;

import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.List;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;
import org.packcall.Function;
import org.packcall.Module;
import org.packcall.Python;

/** The values of annotated parameters and fields. None is owned, so none needs releasing. */
final class Injection {
  private Injection() {}

  static boolean isWanted(AnnotatedElement target) {
    return AnnotationSupport.isAnnotated(target, PythonFunction.class)
        || AnnotationSupport.isAnnotated(target, PythonModule.class);
  }

  static Object valueFor(Python python, AnnotatedElement target, Class<?> type) {
    var wanted = AnnotationSupport.findAnnotation(target, PythonFunction.class);
    if (wanted.isPresent()) {
      String module = wanted.get().module();
      String name = wanted.get().value();
      Function function = module.isEmpty() ? python.require(name) : python.function(module, name);
      return type == Function.class ? function : function.as(type);
    }
    String name =
        AnnotationSupport.findAnnotation(target, PythonModule.class).orElseThrow().value();
    return type == Module.class ? python.importModule(name) : python.bind(name, type);
  }

  /** Sets the fields whose values come from the registry, or else all the others. */
  static void setFields(Python python, List<Object> instances, boolean fromRegistry)
      throws IllegalAccessException {
    for (Object instance : instances) {
      for (Field field :
          ReflectionSupport.findFields(
              instance.getClass(), Injection::isWanted, HierarchyTraversalMode.TOP_DOWN)) {
        if ((field.getModifiers() & (Modifier.STATIC | Modifier.FINAL)) != 0) {
          throw new IllegalArgumentException(
              field + " is set anew for each test, so it must be neither static nor final");
        }
        var function = AnnotationSupport.findAnnotation(field, PythonFunction.class);
        if (fromRegistry == function.filter(wanted -> wanted.module().isEmpty()).isPresent()) {
          field.setAccessible(true);
          field.set(instance, valueFor(python, field, field.getType()));
        }
      }
    }
  }
}
