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
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.packcall.Function;
import org.packcall.Keyword;
import org.packcall.PythonName;
import org.packcall.Timeout;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.ScalarCoercions;
import org.packcall.internal.convert.Shape;
import org.packcall.internal.convert.ValueWriter;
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

  /** Null unless it has a default body in Kotlin. Its target holds the bound object. */
  final MethodHandle kotlinBody;

  /** For each parameter, its keyword or null. */
  private final String[] keywordOf;

  /** Null unless it has a deadline of its own. */
  private final Timeout timeout;

  private final Class<?> returned;
  private final Coercion result;
  private final JavaType streamed;

  /** For each parameter that is many records or beans, their type; else null. */
  private final List<JavaType> rowTypes;

  private final MethodType erased;
  private final MethodHandle general;

  /** Null unless it has an array that Python could be meant to fill. */
  private final MethodHandle lending;

  /** Null unless the call is a plain one: by position, and answered at once. */
  private final MethodHandle direct;

  BoundMethod(JavaType owner, Method method) {
    javaName = method.getName();
    PythonName given = method.getAnnotation(PythonName.class);
    pythonName = given == null ? javaName : given.value();
    closes = AutoCloseable.class.isAssignableFrom(owner.raw()) && Callbacks.isClose(method);
    timeout =
        Stream.<java.lang.reflect.AnnotatedElement>of(
                method, method.getDeclaringClass(), owner.raw())
            .map(element -> element.getAnnotation(Timeout.class))
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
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
    streamed = returnType.argument(0);
    rowTypes =
        Stream.of(method.getGenericParameterTypes())
            .map(each -> rowTypeOf(owner.member(each)))
            .toList();
    erased = BoundClass.handleType(method);
    MethodHandle body = kotlinBodyOf(method);
    MethodHandle self =
        OwnMethods.findStatic(BoundMethod.class, "held", Object.class, Object.class);
    kotlinBody = body == null ? null : MethodHandles.filterArguments(body.asType(erased), 0, self);
    general = collecting("call");
    boolean hasArrays = Stream.of(method.getParameterTypes()).anyMatch(LentArrays::applyTo);
    lending = hasArrays && !isDeferred && !isVarargs ? collecting("callLending") : null;
    direct =
        isDeferred || isVarargs || !keywords.isEmpty() ? null : chain(method.getParameterTypes());
  }

  private MethodHandle collecting(String method) {
    return find(BoundMethod.class, method, Object.class, Function.class, Object[].class)
        .bindTo(this)
        .asCollector(Object[].class, keywordOf.length)
        .asType(erased);
  }

  /** Before Kotlin 2.2, such a method is abstract, and its body is in a class beside it. */
  static MethodHandle kotlinBodyOf(Method method) {
    Class<?> owner = method.getDeclaringClass();
    for (Class<?> nested : owner.getDeclaredClasses()) {
      if (nested.getSimpleName().equals("DefaultImpls")) {
        try {
          Method body =
              nested.getMethod(
                  method.getName(),
                  MethodType.methodType(void.class, owner, method.getParameterTypes())
                      .parameterArray());
          body.trySetAccessible();
          return MethodHandles.lookup().unreflect(body).asFixedArity();
        } catch (ReflectiveOperationException none) {
          return null;
        }
      }
    }
    return null;
  }

  /** Reached through {@link #kotlinBody}. */
  static Object held(Object reference) {
    return ((AtomicReference<?>) reference).get();
  }

  Function timed(Function function) {
    return timeout == null ? function : function.withTimeout(Duration.ofMillis(timeout.millis()));
  }

  MethodHandle handleFor(Function function) {
    if (API.isLocal(function)) {
      return general;
    }
    if (lending != null && API.claim(function).scope.isPlain) {
      return lending;
    }
    MethodHandle handle = direct == null ? general : direct;
    if (isVarargs || rowTypes.stream().allMatch(Objects::isNull)) {
      return handle;
    }
    // Here the rows' class is known, even when there are none, and no dict need be made of each.
    List<Object> takesTable =
        API.claim(function)
            .scope
            .builtin("takes_tables", function, Arrays.asList(keywordOf))
            .asList();
    MethodHandle asRows =
        findStatic(BoundMethod.class, "asRows", Object.class, JavaType.class, Object.class);
    for (int i = 0; i < rowTypes.size(); i++) {
      if (rowTypes.get(i) != null && (Boolean) takesTable.get(i)) {
        handle = MethodHandles.filterArguments(handle, 1 + i, asRows.bindTo(rowTypes.get(i)));
      }
    }
    return handle;
  }

  private static JavaType rowTypeOf(JavaType parameter) {
    boolean isMany = parameter.raw().isArray() || Iterable.class.isAssignableFrom(parameter.raw());
    return isMany && Shape.of(parameter.item().raw()) != null ? parameter.item() : null;
  }

  /** Reached through {@link #handleFor}. */
  static Object asRows(JavaType type, Object rows) {
    return rows == null
        ? null
        : new ValueWriter.Rows(
            rows instanceof Object[] array ? Arrays.asList(array) : (Iterable<?>) rows, type);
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

  /** Reached through {@link #lending}. */
  Object callLending(Function function, Object[] values) {
    try (LentArrays arrays = new LentArrays()) {
      return call(function, Arrays.stream(values).map(arrays::lend).toArray());
    }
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
      return args.stream(streamed);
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
