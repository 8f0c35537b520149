package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.convert.ArgumentCoercion;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.wire.Mismatch;

/**
 * Calls one Java method or constructor with values from Python, converted to its parameter types.
 *
 * <p>A lambda's class does not record its type arguments: a {@code Function<Integer, Integer>}
 * seems to take any Object. But it casts its arguments before its body runs, and a failed cast
 * names the class that was wanted. That is learned once for each lambda.
 */
final class JavaMethod {
  private static final Pattern FAILED_CAST =
      Pattern.compile("class (\\S+) cannot be cast to class (\\S+)");

  /** An argument that no cast accepts. */
  private static final class Sentinel {}

  final Executable method;

  /** Those of the parameters, after the receiver's if it is unbound. */
  final Class<?>[] types;

  /** Whether it is an instance method that takes its receiver as the first argument. */
  final boolean isUnbound;

  private final Class<?> owner;

  /** (Object target, Object[] arguments) to Object. */
  private final MethodHandle handle;

  private volatile Coercion[] parameters;

  /** {@code entry} takes a target, and then the arguments. */
  JavaMethod(Class<?> owner, Executable method, boolean isUnbound, MethodHandle entry) {
    this.owner = owner;
    this.method = method;
    this.isUnbound = isUnbound;
    JavaType type = JavaType.of(owner);
    List<Class<?>> raw = new ArrayList<>(List.of(method.getParameterTypes()));
    List<Coercion> coercions = new ArrayList<>();
    for (Parameter parameter : method.getParameters()) {
      coercions.add(new ArgumentCoercion(type.member(parameter.getParameterizedType())));
    }
    if (isUnbound) {
      raw.add(0, owner);
      coercions.add(0, new ArgumentCoercion(type));
    }
    types = raw.toArray(Class<?>[]::new);
    parameters = coercions.toArray(Coercion[]::new);
    handle =
        entry
            .asType(MethodType.genericMethodType(types.length + 1))
            .asSpreader(Object[].class, types.length);
  }

  static JavaMethod of(Class<?> owner, Executable method, boolean isUnbound) {
    MethodHandle direct = PublicMembers.invoker(owner, method);
    if (isUnbound || method instanceof Constructor || Modifier.isStatic(method.getModifiers())) {
      direct = MethodHandles.dropArguments(direct, 0, Object.class);
    }
    return new JavaMethod(owner, method, isUnbound, direct);
  }

  boolean takes(int count) {
    return method.isVarArgs() ? count >= types.length - 1 : count == types.length;
  }

  Class<?> returned() {
    return method instanceof Method named ? named.getReturnType() : owner;
  }

  /** As it would be declared, with simple names. */
  @Override
  public String toString() {
    String listed = Stream.of(types).map(Class::getSimpleName).collect(Collectors.joining(", "));
    return (method instanceof Method
            ? returned().getSimpleName() + " " + method.getName()
            : owner.getSimpleName())
        + "("
        + (method.isVarArgs() ? listed.replaceFirst("\\[]$", "...") : listed)
        + ")";
  }

  /** For signatures.py: its declaration, the parameters' names, and whether it has varargs. */
  List<?> signature() {
    Stream<String> names = Stream.of(method.getParameters()).map(Parameter::getName);
    return List.of(
        toString(),
        (isUnbound ? Stream.concat(Stream.of("this"), names) : names).toList(),
        method.isVarArgs());
  }

  Object call(Object target, TVMValue[] args) {
    if (!takes(args.length)) {
      throw new UnfitArguments(
          "%s takes %d argument(s), not %d"
              .formatted(Callbacks.nameOf(owner), types.length, args.length),
          null);
    }
    for (int attempt = 0; ; attempt++) {
      Object[] values = convert(args, gathers(args, Fit.BY_TABLE));
      try {
        return invoke(target, values);
      } catch (ClassCastException failure) {
        if (attempt >= values.length || !precededBody(failure) || !learn(target, values)) {
          throw failure;
        }
      }
    }
  }

  /** Whether the last parameter gathers the remaining arguments, and is not given as an array. */
  boolean gathers(TVMValue[] args, Fit fit) {
    int last = types.length - 1;
    return method.isVarArgs()
        && !(args.length == last + 1 && fit.isWholeArray(API.plain(args[last]), types[last]));
  }

  /** Throws UnfitArguments, naming the argument that does not fit. */
  Object[] convert(TVMValue[] args, boolean gathers) {
    Coercion[] coercions = parameters;
    Object[] values = new Object[coercions.length];
    int fixed = gathers ? values.length - 1 : values.length;
    int index = 0;
    try {
      for (; index < fixed; index++) {
        values[index] = API.convert(args[index], coercions[index]);
      }
      if (fixed < values.length) {
        List<Object> rest = Arrays.stream(args, fixed, args.length).map(API::plain).toList();
        values[fixed] = coercions[fixed].convert(rest);
      }
    } catch (Mismatch mismatch) {
      RuntimeException refusal = mismatch.in("argument " + (index + 1));
      throw refusal instanceof IllegalArgumentException
          ? new UnfitArguments(refusal.getMessage(), refusal.getCause())
          : refusal;
    }
    return values;
  }

  Object invoke(Object target, Object[] values) {
    try {
      return (Object) handle.invokeExact(target, values);
    } catch (Throwable failure) {
      throw Failures.rethrow(failure); // a checked exception must reach Python as itself
    }
  }

  /** The lambda's own frame is hidden, so one of its casts seems to fail in this class. */
  private boolean precededBody(ClassCastException failure) {
    StackTraceElement[] frames = failure.getStackTrace();
    return Callbacks.isLambda(owner)
        && frames.length > 0
        && frames[0].getClassName().equals(JavaMethod.class.getName());
  }

  /**
   * Tries a sentinel in each place. The body cannot run: either the sentinel is refused, or the
   * value that has just been refused is still there.
   */
  private boolean learn(Object target, Object[] refused) {
    Coercion[] learned = parameters.clone();
    Type[] declared = method.getGenericParameterTypes();
    boolean found = false;
    for (int i = 0; i < refused.length; i++) {
      if (!(declared[i] instanceof TypeVariable)) {
        continue;
      }
      Object[] probe = refused.clone();
      probe[i] = new Sentinel();
      try {
        invoke(target, probe);
      } catch (ClassCastException failure) {
        Class<?> wanted = precededBody(failure) ? wantedForSentinel(failure) : null;
        if (wanted != null) {
          learned[i] = new ArgumentCoercion(JavaType.of(wanted));
          found = true;
        }
      }
    }
    parameters = learned;
    return found;
  }

  private Class<?> wantedForSentinel(ClassCastException failure) {
    Matcher cast = FAILED_CAST.matcher(String.valueOf(failure.getMessage()));
    if (!cast.lookingAt() || !cast.group(1).equals(Sentinel.class.getName())) {
      return null;
    }
    try {
      return Class.forName(cast.group(2), false, owner.getClassLoader());
    } catch (ClassNotFoundException invisible) {
      return null;
    }
  }
}
