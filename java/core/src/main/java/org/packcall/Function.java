package org.packcall;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.packcall.internal.bind.Callbacks;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.wire.Mismatch;

/**
 * A packed function: a handle to a function of either language. It is safe to share between
 * threads. Two are equal if they call the same thing.
 *
 * <p>Results, {@link #convertFunc} and {@link #copy} are owned, and should be released. Functions
 * from the registry are resident and need no release.
 */
public final class Function extends TVMValue {
  /** A Java function that Python can call. */
  @FunctionalInterface
  public interface Callback {
    /**
     * Runs on the calling thread, without the GIL.
     *
     * @param args need no release, and may be kept
     * @return any value of the conversion table
     * @throws Exception which reaches the caller as the same object
     */
    Object invoke(TVMValue... args) throws Exception;

    /**
     * Runs in place of {@link #invoke} when there are keyword arguments.
     *
     * @param args the positional arguments
     * @param keywords the others, in order
     * @return any value of the conversion table
     * @throws Exception which reaches the caller as the same object
     */
    default Object invokeWithKeywords(TVMValue[] args, Map<String, TVMValue> keywords)
        throws Exception {
      throw new IllegalArgumentException(
          "this Java function takes no keyword arguments, but got "
              + keywords.keySet()
              + "; pass them by position, or override Callback.invokeWithKeywords");
    }
  }

  private static final Object[] NO_ARGS = {};
  private static final Object[] ONE_NULL = {null};
  private static final Function NULL = new Function(null, null, "null", true, 0, 0);

  /** True for a function from the registry, which {@link #release} leaves alone. */
  public final boolean isResident;

  final String name;
  final long timeoutNanos;
  final int retries;

  /** The Callback of a Java function, or the reference to a Python one. */
  private final Object target;

  /** Keeps alive the object whose claim this shares. */
  private final TVMValue owner;

  private volatile ThreadLocal<PendingArgs> pending;

  /** Those of the first thread to push, which so needs no look-up. Others only test its owner. */
  private PendingArgs firstPending;

  private Function(
      Object target,
      TVMValue owner,
      String name,
      boolean resident,
      long timeoutNanos,
      int retries) {
    super(null);
    this.target = target;
    this.owner = owner;
    this.name = name;
    this.isResident = resident;
    this.timeoutNanos = timeoutNanos;
    this.retries = retries;
  }

  private Function claimed(Scope scope, Counted counted, boolean owned) {
    claim = new Claim(this, scope, counted, owned, "the function", name);
    return this;
  }

  static Function remote(Scope scope, Counted target, String name, boolean owned) {
    return new Function(target, null, name, false, scope.timeoutNanos, 0)
        .claimed(scope, target, owned);
  }

  static Function local(Callback callback, Scope scope, boolean owned) {
    return new Function(callback, null, Callbacks.nameOf(callback.getClass()), false, 0, 0)
        .claimed(scope, null, owned);
  }

  /** A function that lives and dies with another handle. */
  static Function viewOf(TVMValue handle, String name) {
    Claim claim = handle.claim;
    Function view = new Function(claim.target, handle, name, false, claim.scope.timeoutNanos, 0);
    view.claim = claim;
    return view;
  }

  /** Releases this handle for one that the collector looks after. */
  Function unowned(String newName, boolean resident) {
    Function result =
        new Function(target, null, newName, resident, timeoutNanos, retries)
            .claimed(claim.scope, claim.retain(), false);
    claim.release();
    return result;
  }

  @Override
  Function withTarget(Counted counted, boolean owned) {
    return new Function(isLocal() ? target : counted, null, name, false, timeoutNanos, retries)
        .claimed(claim.scope, counted, owned);
  }

  boolean isLocal() {
    return !(target instanceof Counted);
  }

  Callback callback() {
    if (this == NULL) {
      throw new IllegalStateException(
          "this is the null function; get one from getFunction or convertFunc");
    }
    claim.check();
    return (Callback) target;
  }

  /** {@return a placeholder that refuses to be called, and crosses as None} */
  public static Function nullFunction() {
    return NULL;
  }

  /**
   * Looks a function up in the default registry.
   *
   * @param name its full name
   * @return the resident function, or null if there is none
   */
  public static Function getFunction(String name) {
    return DefaultPython.current().getFunction(name);
  }

  /**
   * Looks a function up in the default registry.
   *
   * @param name its full name
   * @return the resident function, if there is one
   */
  public static Optional<Function> get(String name) {
    return Optional.ofNullable(getFunction(name));
  }

  /**
   * Looks up a function that must exist.
   *
   * @param name its full name
   * @return the resident function
   * @throws IllegalArgumentException with similar names, if there is none
   */
  public static Function require(String name) {
    return DefaultPython.current().require(name);
  }

  /**
   * Registers a Java function in the default registry.
   *
   * @param name its full name
   * @param function the function
   * @throws IllegalArgumentException if the name is taken
   */
  public static void register(String name, Callback function) {
    register(name, function, false);
  }

  /**
   * Registers a Java function in the default registry.
   *
   * @param name its full name
   * @param function the function
   * @param override whether to replace a function of that name, rather than throw
   */
  public static void register(String name, Callback function, boolean override) {
    DefaultPython.current().register(name, function, override);
  }

  /**
   * Gives a function a name in the default registry.
   *
   * @param name its full name
   * @param function stays the caller's to release
   * @throws IllegalArgumentException if the name is taken
   */
  public static void register(String name, Function function) {
    register(name, function, false);
  }

  /**
   * Gives a function a name in the default registry.
   *
   * @param name its full name
   * @param function stays the caller's to release
   * @param override whether to replace a function of that name, rather than throw
   */
  public static void register(String name, Function function, boolean override) {
    DefaultPython.current().register(name, function, override);
  }

  /**
   * Removes a name from the default registry.
   *
   * @param name the full name
   * @return whether it was there
   */
  public static boolean remove(String name) {
    return DefaultPython.current().remove(name);
  }

  /** {@return the names in the default registry, sorted} */
  public static List<String> listNames() {
    return DefaultPython.current().listNames();
  }

  /**
   * Makes a packed function of a Java one. It needs no interpreter.
   *
   * @param function the Java function
   * @return an owned handle
   */
  public static Function convertFunc(Callback function) {
    return local(Objects.requireNonNull(function, "function"), Scope.LOCAL, true);
  }

  private PendingArgs pendingArgs() {
    PendingArgs first = firstPending;
    return first != null && first.refersTo(Thread.currentThread()) ? first : lookUpPendingArgs();
  }

  private PendingArgs lookUpPendingArgs() {
    ThreadLocal<PendingArgs> local = pending;
    if (local == null) {
      synchronized (this) {
        local = pending != null ? pending : (pending = ThreadLocal.withInitial(PendingArgs::new));
      }
    }
    PendingArgs own = local.get();
    PendingArgs first = firstPending;
    if (first == null || first.refersTo(null)) {
      firstPending = own;
    }
    return own;
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as an int
   * @return this
   */
  public Function pushArg(int arg) {
    return pushArg((long) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as an int
   * @return this
   */
  public Function pushArg(long arg) {
    pendingArgs().add(arg);
    return this;
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a float
   * @return this
   */
  public Function pushArg(float arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a float
   * @return this
   */
  public Function pushArg(double arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a bool
   * @return this
   */
  public Function pushArg(boolean arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a str
   * @return this
   */
  public Function pushArg(char arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a str
   * @return this
   */
  public Function pushArg(String arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as bytes
   * @return this
   */
  public Function pushArg(byte[] arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a numpy array
   * @return this
   */
  public Function pushArg(NDArrayBase arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a module
   * @return this
   */
  public Function pushArg(Module arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a callable
   * @return this
   */
  public Function pushArg(Function arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a callable
   * @return this
   */
  public Function pushArg(Callback arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument, as {@link #pushArg(Object)} does.
   *
   * @param arg arrives as a Device
   * @return this
   */
  public Function pushArg(Device arg) {
    return pushArg((Object) arg);
  }

  /**
   * Adds an argument for this thread's next {@link #invoke} or {@link #call}. If it throws, the
   * pending arguments are dropped.
   *
   * @param arg any value of the conversion table
   * @return this
   */
  public Function pushArg(Object arg) {
    PendingArgs args = pendingArgs();
    if (arg instanceof TVMValue handle && handle.claim != null) {
      try {
        handle.claim.check();
      } catch (IllegalStateException released) {
        String place = "argument " + (args.size() + 1);
        args.drop();
        throw new Mismatch(released.getMessage(), released).in(place);
      }
    }
    args.add(arg);
    return this;
  }

  /** {@return this, after adding None as an argument} */
  public Function pushNull() {
    return pushArg((Object) null);
  }

  /** {@return this, after dropping this thread's pending arguments} */
  public Function clearArgs() {
    pendingArgs().drop();
    return this;
  }

  /**
   * Calls with this thread's pending arguments, which are used up even if the call fails.
   *
   * @return the result, which is owned
   */
  public TVMValue invoke() {
    return call(NO_ARGS);
  }

  /**
   * Calls with this thread's pending arguments, if any, and then these.
   *
   * @param args values of the conversion table; {@code call(null)} passes one None
   * @return the result, which is owned
   * @throws PythonException if Python raises one
   */
  public TVMValue call(Object... args) {
    Object[] given = spread(args);
    PendingArgs pushed = pending == null ? null : pendingArgs();
    if (pushed != null && pushed.size() > 0) {
      return pushed.call(this, given);
    }
    return isLocal()
        ? args().pushAll(given).invoke()
        : Call.to(this, 0).putAll(given).finishValue();
  }

  private static Object[] spread(Object[] args) {
    return args == null ? ONE_NULL : args;
  }

  /** {@return a new argument list for one call, which shares nothing and takes keywords} */
  public Args args() {
    return new Args(this);
  }

  /**
   * Calls on another thread. The arguments are converted before this returns.
   *
   * @param args values of the conversion table
   * @return the owned result; cancelling this future cancels the work
   */
  public CompletableFuture<TVMValue> callAsync(Object... args) {
    return args().pushAll(spread(args)).invokeAsync();
  }

  /**
   * Calls a function that gives a generator, sync or async, or any iterable. An item is made only
   * when the stream asks for it.
   *
   * @param args values of the conversion table
   * @return the items; closing the stream closes the generator
   */
  public Stream<TVMValue> stream(Object... args) {
    return args().pushAll(spread(args)).stream();
  }

  /**
   * Gives a view whose calls have a deadline, in place of the one that the builder set.
   *
   * @param timeout how long a call may take before it throws {@link CallTimeoutException}
   * @return a view that shares this handle
   */
  public Function withTimeout(Duration timeout) {
    return view(Python.positiveNanos(timeout, "withTimeout"), retries);
  }

  /**
   * Gives a view whose calls are made again when their worker dies. The function must be safe to
   * run twice. A call that timed out is not made again.
   *
   * @param count how many more times to try
   * @return a view that shares this handle
   */
  public Function withRetries(int count) {
    if (count < 0) {
      throw new IllegalArgumentException("withRetries(" + count + "): give 0 or more");
    }
    return view(timeoutNanos, count);
  }

  private Function view(long timeout, int retryCount) {
    if (this == NULL) {
      return this;
    }
    Function view =
        new Function(target, owner == null ? this : owner, name, isResident, timeout, retryCount);
    view.claim = claim;
    return view;
  }

  /** {@return a number that identifies what is called; 0 for the null function} */
  public long handle() {
    if (target instanceof Remote remote) {
      return remote.id;
    }
    return target == null ? 0 : 1L << 63 | Integer.toUnsignedLong(hashCode());
  }

  /** {@return another owned handle to the same function, which is released separately} */
  public Function copy() {
    return this == NULL ? this : (Function) duplicate(true);
  }

  /** {@return this} */
  @Override
  public Function asFunction() {
    return this;
  }

  @Override
  public void release() {
    if (!isResident) {
      super.release();
    }
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Function that
        && (target instanceof Counted mine && that.target instanceof Counted theirs
            ? mine.isSameAs(theirs)
            : target == that.target);
  }

  @Override
  public int hashCode() {
    return target instanceof Counted mine ? mine.sameHash() : System.identityHashCode(target);
  }

  @Override
  public String toString() {
    return "Function(" + name + (claim != null && claim.released ? ", released)" : ")");
  }
}
