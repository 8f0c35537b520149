package org.packcall.internal.bind;

import static org.packcall.internal.Access.API;

import java.lang.invoke.MethodHandle;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.packcall.Function;
import org.packcall.Module;
import org.packcall.ObjectRef;
import org.packcall.PythonException;
import org.packcall.TVMValue;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.Descriptions;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.RecordValue;
import org.packcall.internal.convert.WithEnums;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.SetupStep;
import org.packcall.internal.wire.Mismatch;

/** To an interface: implements it with a function, or with the members of a module or object. */
public final class Binder implements Coercion {
  private static final Map<Object, WeakReference<Object>> BOUND =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final JavaType type;

  /** Made at first use, as a method may return this interface. */
  private volatile List<BoundMethod> methods;

  public Binder(JavaType type) {
    this.type = type;
  }

  /** Implements all of an interface's methods with one function, but for its close(). */
  public static <T> T toEveryMethod(Function function, Class<T> type, Runnable close) {
    if (!type.isInterface()) {
      throw new IllegalArgumentException(type.getName() + " is no interface; declare one");
    }
    try {
      return type.cast(new Binder(JavaType.of(type)).bind(function, null, close));
    } catch (Mismatch mismatch) {
      throw mismatch.in("as(" + type.getSimpleName() + ")");
    }
  }

  @Override
  public Object convert(Object plain) {
    Object value = WithEnums.strip(plain);
    if (value == null || type.raw().isInstance(value) && !(value instanceof TVMValue)) {
      return value;
    }
    Object wrapped = Callbacks.wrappedBy(value);
    if (type.raw().isInstance(wrapped)) {
      return wrapped;
    }
    if (value instanceof RecordValue record && record.original != null) {
      value = record.original;
    } else if (Callbacks.isLambda(value.getClass())) {
      value = API.holding(value).asFunction();
    }
    if (value instanceof Function || value instanceof Module || value instanceof ObjectRef) {
      Claim claim = API.claim((TVMValue) value);
      return claim != null && claim.scope.isPlain && claim.target != null
          ? bindOnce((TVMValue) value, List.of(claim.target.identity(), type))
          : bind((TVMValue) value, null, null);
    }
    throw Descriptions.expected(type.raw().getSimpleName(), value);
  }

  @Override
  public boolean isTyped() {
    return false;
  }

  private List<BoundMethod> methods() {
    if (methods == null) {
      methods =
          BoundClass.of(type.raw()).methods.stream()
              .map(method -> new BoundMethod(type, method))
              .toList();
    }
    return methods;
  }

  /** One Python object gives one Java object, so that a listener can be removed again. */
  private Object bindOnce(TVMValue source, Object key) {
    WeakReference<Object> known = BOUND.get(key);
    Object bound = known == null ? null : known.get();
    if (bound == null) {
      bound = bind(source, key, null);
      BOUND.remove(key); // or the earlier key would stay, and take the entry with it
      BOUND.put(key, new WeakReference<>(bound));
    }
    return bound;
  }

  /** The result keeps {@code kept} alive. {@code close} is null but for {@link #toEveryMethod}. */
  private Object bind(TVMValue source, Object kept, Runnable close) {
    List<BoundMethod> all = methods();
    boolean isFunctional =
        Callbacks.countOperations(
                BoundClass.of(type.raw()).methods.stream()
                    .filter(each -> BoundMethod.kotlinBodyOf(each) == null)
                    .toList())
            == 1;
    if (source instanceof Function && !isFunctional && close == null) {
      throw new Mismatch(
          "a function binds only to an interface with one abstract method, and %s is not one; bind its module"
              .formatted(type.raw().getName()));
    }
    MethodHandle[] handles = new MethodHandle[all.size()];
    Object[] targets = new Object[all.size() + 1];
    targets[all.size()] = kept;
    List<Function> members = new ArrayList<>();
    AtomicReference<Object> bound = new AtomicReference<>();
    try {
      for (int i = 0; i < handles.length; i++) {
        BoundMethod method = all.get(i);
        if (method.closes) {
          targets[i] =
              close != null ? close : new Closer(source, findClose(source, method), members);
          handles[i] = BoundMethod.RUN;
          continue;
        }
        if (method.kotlinBody != null) {
          targets[i] = bound;
          handles[i] = method.kotlinBody;
          continue;
        }
        Function function;
        if (source instanceof Function whole) {
          function = checked(whole, method);
        } else {
          function = member(source, method, isFunctional);
          members.add(function);
        }
        targets[i] = method.timed(function);
        handles[i] = method.handleFor(function);
      }
    } catch (RuntimeException failure) {
      members.forEach(Function::release);
      throw failure;
    }
    bound.set(BoundClass.of(type.raw()).create(handles, targets, source));
    return bound.get();
  }

  private Function checked(Function function, BoundMethod method) {
    if (!API.isLocal(function)) {
      try {
        API.claim(function)
            .scope
            .builtin(
                "check_arity", function, method.positionalCount, method.keywords, method.isVarargs);
      } catch (PythonException failure) {
        throw unbound(method, failure);
      }
    }
    return function;
  }

  private Function member(TVMValue owner, BoundMethod method, boolean mayCallOwner) {
    Scope scope = API.claim(owner).scope;
    try {
      TVMValue found =
          scope.interpreters.shared(
              scope,
              false,
              "bind_member",
              owner,
              method.pythonName,
              method.positionalCount,
              method.keywords,
              method.isVarargs,
              method.mayRead,
              mayCallOwner);
      return API.unowned(found.asFunction(), method.pythonName, false);
    } catch (PythonException failure) {
      throw unbound(method, failure);
    }
  }

  private Mismatch unbound(BoundMethod method, PythonException failure) {
    return new Mismatch(
        "cannot bind "
            + type.raw().getSimpleName()
            + "."
            + method.javaName
            + ": "
            + failure.getMessage(),
        failure);
  }

  /** Null where the source has nothing to close. */
  private static Function findClose(TVMValue source, BoundMethod method) {
    if (source instanceof Function) {
      return null;
    }
    Scope scope = API.claim(source).scope;
    TVMValue found = scope.interpreters.shared(scope, false, "bind_close", source);
    return method.timed(API.unowned(found.asFunction(), "close", false));
  }

  /** The close() of a bound AutoCloseable: Python's own if there is one, then the handles. */
  private static final class Closer implements Runnable {
    private final AtomicBoolean closed = new AtomicBoolean();
    private final TVMValue source;
    private final Function close;
    private final List<Function> members;

    Closer(TVMValue source, Function close, List<Function> members) {
      this.source = source;
      this.close = close;
      this.members = members;
    }

    @Override
    public void run() {
      if (closed.getAndSet(true)) {
        return;
      }
      try (close) {
        if (source instanceof ObjectRef
            && !API.claim(source).scope.isClosed()
            && !(API.claim(source).target instanceof Remote)) {
          Scope scope = API.claim(source).scope; // every worker has made one
          Object[] args = {close};
          SetupStep step =
              new SetupStep(
                  SetupStep.Effect.PASSES, "close", "call", args, args, API.timeoutNanos(close));
          scope.interpreters.setUp(scope, step).release();
        } else if (close != null) {
          new Invocation(close).invoke(Coercions.of(void.class));
        }
      } finally {
        members.forEach(Function::release);
        source.release();
      }
    }
  }
}
