package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;
import static org.packcall.internal.util.OwnMethods.find;
import static org.packcall.internal.util.OwnMethods.findStatic;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.packcall.Function;
import org.packcall.Keyword;
import org.packcall.PythonName;
import org.packcall.Timeout;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.ScalarCoercions;
import org.packcall.internal.core.Call;
import org.packcall.internal.util.OwnMethods;
import org.packcall.internal.wire.Mismatch;

/** One method of a bound interface, as a method handle that takes the function to call first. */
final class BoundMethod {
  /** (Runnable) to void, erased as the others are. */
  static final MethodHandle RUN =
      findStatic(BoundMethod.class, "run", void.class, Runnable.class)
          .asType(MethodType.methodType(void.class, Object.class));

  final String javaName;
  final String pythonName;
  final List<String> keywords = new ArrayList<>();
  final int positionalCount;
  final boolean isVarargs;

  /** Whether an attribute that is not a function would do. */
  final boolean mayRead;

  /** Whether this is AutoCloseable's method. */
  final boolean closes;

  /** For each parameter, its keyword or null. */
  private final String[] keywordOf;

  /** Null unless it has a deadline of its own. */
  private final Timeout timeout;

  private final Class<?> returned;
  private final Coercion result;
  private final MethodType erased;
  private final MethodHandle general;

  /** Null unless the call is a plain one: by position, and answered at once. */
  private final MethodHandle direct;

  BoundMethod(JavaType owner, Method method) {
    javaName = method.getName();
    PythonName given = method.getAnnotation(PythonName.class);
    pythonName = given == null ? javaName : given.value();
    closes = AutoCloseable.class.isAssignableFrom(owner.raw()) && Callbacks.isClose(method);
    Timeout own = method.getAnnotation(Timeout.class);
    timeout = own != null ? own : method.getDeclaringClass().getAnnotation(Timeout.class);
    if (timeout != null && timeout.millis() < 1) {
      throw new Mismatch(
          javaName + " has @Timeout(millis = " + timeout.millis() + "); give 1 or more");
    }
    Parameter[] parameters = method.getParameters();
    keywordOf = new String[parameters.length];
    for (int i = 0; i < parameters.length; i++) {
      Keyword keyword = parameters[i].getAnnotation(Keyword.class);
      if (keyword != null) {
        if (keywords.contains(keyword.value())) {
          throw new Mismatch(javaName + " has the keyword '" + keyword.value() + "' twice");
        }
        keywordOf[i] = keyword.value();
        keywords.add(keyword.value());
      }
    }
    isVarargs = method.isVarArgs() && keywordOf[parameters.length - 1] == null;
    positionalCount = parameters.length - keywords.size() - (isVarargs ? 1 : 0);
    JavaType returnType = owner.member(method.getGenericReturnType());
    returned = returnType.raw();
    mayRead = parameters.length == 0 && returned != void.class;
    boolean isDeferred = isFuture() || returned == Stream.class;
    result = Coercions.of(isDeferred ? returnType.argument(0) : returnType);
    erased = BoundClass.handleType(method);
    general =
        find(BoundMethod.class, "call", Object.class, Function.class, Object[].class)
            .bindTo(this)
            .asCollector(Object[].class, parameters.length)
            .asType(erased);
    direct =
        isDeferred || isVarargs || !keywords.isEmpty() ? null : chain(method.getParameterTypes());
  }

  Function timed(Function function) {
    return timeout == null ? function : function.withTimeout(Duration.ofMillis(timeout.millis()));
  }

  MethodHandle handleFor(Function function) {
    return direct == null || API.isLocal(function) ? general : direct;
  }

  /** Reached through {@link #RUN}. */
  static void run(Runnable action) {
    action.run();
  }

  private boolean isFuture() {
    return returned == CompletableFuture.class
        || returned == CompletionStage.class
        || returned == Future.class;
  }

  /** Reached through {@link #general}. */
  Object call(Function function, Object[] values) {
    Invocation args = new Invocation(function);
    for (int i = 0; i < values.length; i++) {
      if (keywordOf[i] != null) {
        args.keywords.put(keywordOf[i], values[i]);
      } else {
        Collections.addAll(
            args.positional,
            isVarargs && i == values.length - 1 ? spread(values[i]) : new Object[] {values[i]});
      }
    }
    if (isFuture()) {
      return args.invokeAsync(result);
    }
    if (returned == Stream.class) {
      return args.stream(result);
    }
    return args.invoke(result);
  }

  private static Object[] spread(Object array) {
    if (array == null) {
      return new Object[] {null};
    }
    Object[] items = new Object[Array.getLength(array)];
    Arrays.setAll(items, index -> Array.get(array, index));
    return items;
  }

  /** Call.to(function).put(a).put(b).finish(result), with nothing boxed and no array. */
  private MethodHandle chain(Class<?>[] parameters) {
    MethodHandle chain = findStatic(Call.class, "to", Call.class, Function.class, int.class);
    chain = MethodHandles.insertArguments(chain, 1, Coercion.flagsFor(result));
    for (Class<?> parameter : parameters) {
      chain =
          MethodHandles.collectArguments(
              find(Call.class, "put", Call.class, OwnMethods.widened(parameter)), 0, chain);
    }
    return MethodHandles.filterReturnValue(chain, finisher()).asType(erased);
  }

  private MethodHandle finisher() {
    if (returned == int.class) {
      return findStatic(BoundMethod.class, "finishInt", int.class, Call.class);
    }
    MethodHandle finish;
    if (returned == long.class) {
      finish = find(Call.class, "finishLong", long.class, Coercion.class);
    } else if (returned == double.class) {
      finish = find(Call.class, "finishDouble", double.class, Coercion.class);
    } else {
      finish = find(Call.class, "finish", Object.class, Coercion.class);
    }
    return MethodHandles.insertArguments(finish, 1, result);
  }

  private static final Coercion TO_LONG = Coercions.of(long.class);

  /** Reached through {@link #direct}. */
  static int finishInt(Call call) {
    long value = call.finishLong(TO_LONG);
    try {
      return (int) ScalarCoercions.narrow(value, Integer.SIZE, "int");
    } catch (Mismatch mismatch) {
      throw mismatch.in("result");
    }
  }
}
