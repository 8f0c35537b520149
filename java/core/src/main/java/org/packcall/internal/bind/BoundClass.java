package org.packcall.internal.bind;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.packcall.internal.util.PerClass;
import org.packcall.internal.wire.Mismatch;

/**
 * The generated implementation of one interface. Method i is {@code handles[i].invokeExact(
 * targets[i], arguments...)}. A reflective proxy would box every argument into a new array.
 */
public final class BoundClass {
  private static final String MARK = "$$Packcall";
  private static final AtomicInteger COUNT = new AtomicInteger();
  private static final PerClass<BoundClass> CLASSES =
      new PerClass<>() {
        @Override
        public BoundClass compute(Class<?> type) {
          return new BoundClass(type);
        }
      };

  final List<Method> methods;
  private final Constructor<?> constructor;
  private final Field source;

  private BoundClass(Class<?> type) {
    methods = Callbacks.abstractMethods(type);
    try {
      Class<?> generated = define(type, MARK, methods);
      constructor = generated.getConstructors()[0];
      source = generated.getField("source");
    } catch (ReflectiveOperationException | LinkageError closed) {
      throw cannotImplement(type, closed);
    }
  }

  static BoundClass of(Class<?> type) {
    return CLASSES.get(type);
  }

  public static boolean isGenerated(Class<?> type) {
    return type.isSynthetic() && type.getName().contains(MARK);
  }

  /** The function, module or object behind an instance of a generated class. */
  public static Object sourceOf(Object bound) {
    try {
      return of(bound.getClass().getInterfaces()[0]).source.get(bound);
    } catch (IllegalAccessException impossible) {
      throw new LinkageError("source", impossible);
    }
  }

  static MethodType handleType(Method method) {
    return MethodType.methodType(method.getReturnType(), method.getParameterTypes())
        .erase()
        .insertParameterTypes(0, Object.class);
  }

  Object create(MethodHandle[] handles, Object[] targets, Object source) {
    try {
      return constructor.newInstance(handles, targets, source);
    } catch (ReflectiveOperationException impossible) {
      throw new LinkageError("constructor", impossible);
    }
  }

  /** Those that a generated class has too, with its fields as their first parameters. */
  static List<Constructor<?>> constructorsOf(Class<?> type) {
    return Stream.of((type.isInterface() ? Object.class : type).getDeclaredConstructors())
        .filter(each -> !Modifier.isPrivate(each.getModifiers()) && !each.isSynthetic())
        .toList();
  }

  /** Beside the type if it can be, where types that are not public are within reach. */
  static Class<?> define(Class<?> type, String mark, List<Method> methods) {
    String suffix = mark + COUNT.incrementAndGet() + "_" + Integer.toHexString(COUNT.hashCode());
    List<Constructor<?>> inherited = constructorsOf(type);
    try {
      BoundClass.class.getModule().addReads(type.getModule());
      return MethodHandles.privateLookupIn(type, MethodHandles.lookup())
          .defineClass(
              new BoundClassWriter(type.getName() + suffix, type).write(methods, inherited));
    } catch (IllegalAccessException closed) {
      byte[] code =
          new BoundClassWriter("packcall.bound." + type.getSimpleName() + suffix, type)
              .write(methods, inherited);
      return new Loader(type.getClassLoader()).define(code);
    }
  }

  static Mismatch cannotImplement(Class<?> type, Throwable cause) {
    return new Mismatch(
        "cannot implement "
            + type.getName()
            + "; make it public in a package that is exported to all, or open its package to"
            + " org.packcall",
        cause);
  }

  private static final class Loader extends ClassLoader {
    Loader(ClassLoader parent) {
      super(parent);
    }

    Class<?> define(byte[] code) {
      return defineClass(null, code, 0, code.length);
    }
  }
}
