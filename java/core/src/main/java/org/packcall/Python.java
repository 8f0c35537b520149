package org.packcall;

import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.SetupStep;
import org.packcall.internal.core.SetupStep.Effect;
import org.packcall.internal.tensor.TensorInfo;

/**
 * An interpreter in this process, or a pool of worker processes. It is safe from any thread.
 *
 * <p>In-process objects are views of one interpreter, which is never finalised: {@link #close}
 * drops only this object's handles, registered names and settings.
 */
public final class Python implements AutoCloseable {
  final Scope scope;

  Python(Scope scope) {
    this.scope = scope;
  }

  /**
   * {@return the in-process interpreter, which is started if need be} It throws {@link
   * PackedException}, with what was tried, if there is no usable one.
   */
  public static Python start() {
    return builder().start();
  }

  /** {@return a builder, for choosing the interpreter, workers and deadlines} */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Starts or stops recording where owned handles are made, which is slow.
   *
   * @param enabled whether {@link #liveHandleSites} should give stacks for new handles
   */
  public static void traceHandles(boolean enabled) {
    Claim.trace(enabled);
  }

  static long positiveNanos(Duration duration, String method) {
    if (duration.isNegative() || duration.isZero()) {
      throw new IllegalArgumentException(method + "(" + duration + "): give a positive duration");
    }
    return Math.min(TimeUnit.NANOSECONDS.convert(duration), Long.MAX_VALUE / 4);
  }

  TVMValue setUp(String key, String builtin, Object... args) {
    scope.checkOpen();
    return scope.interpreters.setUp(scope, SetupStep.of(Effect.LASTS, key, builtin, args));
  }

  /**
   * Runs statements in the module {@code __main__}, in every worker if there are any.
   *
   * @param code Python source; pass data as arguments of a call, never inside this text
   */
  public void exec(String code) {
    scope.checkOpen();
    Object[] args = {scope.id, Objects.requireNonNull(code, "code")};
    scope.interpreters.setUp(
        scope, new SetupStep(Effect.LASTS, null, "exec", args, args, scope.timeoutNanos));
  }

  /**
   * Evaluates an expression in the module {@code __main__}.
   *
   * @param expression Python source
   * @return its value, which is owned, and stays with the worker that made it
   */
  public TVMValue eval(String expression) {
    Call call =
        Call.forUser(
            scope, "eval", scope.timeoutNanos, Objects.requireNonNull(expression, "expression"));
    call.counted = true;
    return call.finishValue();
  }

  /**
   * Imports a module.
   *
   * @param name its full name
   * @return a handle that needs no release
   */
  public Module importModule(String name) {
    setUp("import " + name, "import", Objects.requireNonNull(name, "name")).release();
    try (TVMValue module = scope.interpreters.shared(scope, false, "import", name)) {
      return module.asModule().duplicate(false).asModule();
    }
  }

  /**
   * Loads a library compiled for tvm-ffi. It needs the tvm extra.
   *
   * @param path the shared library
   * @return an owned handle
   */
  public Module loadModule(Path path) {
    scope.checkOpen();
    return scope
        .interpreters
        .shared(scope, true, "load_library", path.toAbsolutePath().toString())
        .asModule();
  }

  /**
   * Finds a function, or a class, in a module.
   *
   * @param module the module's full name
   * @param name the function's name
   * @return a resident function
   * @throws IllegalArgumentException with similar names, if there is none
   */
  public Function function(String module, String name) {
    try (Module owner = importModule(module)) {
      return owner.getFunction(name);
    }
  }

  static Function functionIn(TVMValue owner, String name) {
    Scope scope = owner.claim.scope;
    owner.claim.check();
    try {
      return scope
          .interpreters
          .shared(scope, false, "function_in", owner, Objects.requireNonNull(name, "name"))
          .asFunction()
          .unowned(name, true);
    } catch (PythonException failure) {
      throw refusal(failure, "LookupError", "TypeError");
    }
  }

  /** A built-in's complaint about its arguments, as Java's own kind of exception. */
  private static RuntimeException refusal(PythonException failure, String... types) {
    return List.of(types).contains(failure.pythonType())
        ? new IllegalArgumentException(failure.pythonMessage())
        : failure;
  }

  /**
   * Implements an interface with a module's functions.
   *
   * @param <T> the interface
   * @param module the module's full name
   * @param type the interface's class
   * @return the implementation
   * @throws IllegalArgumentException if a function is missing, or cannot take its arguments
   */
  public <T> T bind(String module, Class<T> type) {
    return importModule(module).as(type);
  }

  /**
   * Makes an object that every worker builds for itself, and builds again after a crash or a
   * reload. Its calls go to any worker, so what one of them changes in it, changes in that worker
   * alone.
   *
   * @param factory a class or a function, as "module:name"
   * @param args its arguments, which are copied for the workers that start later
   * @return an owned handle
   */
  public ObjectRef create(String factory, Object... args) {
    scope.checkOpen();
    if (!Objects.requireNonNull(factory, "factory").matches("(?U)[\\w.]+:[\\w.]+")) {
      throw new IllegalArgumentException(
          "create(\"" + factory + "\"): name a class or a function, as \"package.module:Name\"");
    }
    Object[] all =
        Stream.concat(Stream.of(factory), args == null ? Stream.of((Object) null) : Stream.of(args))
            .toArray();
    return scope.interpreters.shared(scope, true, "create", all).asObjectRef();
  }

  /**
   * Looks a function up.
   *
   * @param name its full name
   * @return the resident function, or null if there is none
   */
  public Function getFunction(String name) {
    scope.checkOpen();
    TVMValue found =
        scope.interpreters.shared(scope, false, "lookup", Objects.requireNonNull(name, "name"));
    return found.isNull() ? null : found.asFunction().unowned(name, true);
  }

  /**
   * Looks up a function that must exist.
   *
   * @param name its full name
   * @return the resident function
   * @throws IllegalArgumentException with similar names, if there is none
   */
  public Function require(String name) {
    Function found = getFunction(name);
    if (found == null) {
      throw new IllegalArgumentException(scope.builtin("missing", name).asString());
    }
    return found;
  }

  /**
   * Registers a Java function, until this Python is closed.
   *
   * @param name its full name
   * @param function the function
   * @throws IllegalArgumentException if the name is taken
   */
  public void register(String name, Function.Callback function) {
    register(name, function, false);
  }

  /**
   * Registers a Java function, until this Python is closed.
   *
   * @param name its full name
   * @param function the function
   * @param override whether to replace a function of that name, rather than throw
   */
  public void register(String name, Function.Callback function, boolean override) {
    addName(name, function, override);
  }

  /**
   * Gives a function a name, until this Python is closed.
   *
   * @param name its full name
   * @param function stays the caller's to release
   * @throws IllegalArgumentException if the name is taken
   */
  public void register(String name, Function function) {
    register(name, function, false);
  }

  /**
   * Gives a function a name, until this Python is closed.
   *
   * @param name its full name
   * @param function stays the caller's to release
   * @param override whether to replace a function of that name, rather than throw
   */
  public void register(String name, Function function, boolean override) {
    addName(name, function, override);
  }

  private void addName(String name, Object function, boolean override) {
    scope.checkOpen();
    Object[] args = {
      scope.id,
      Objects.requireNonNull(name, "name"),
      Objects.requireNonNull(function, "function"),
      override
    };
    Object[] replayed = {scope.id, name, function, true};
    try {
      scope.interpreters.setUp(
          scope, new SetupStep(Effect.SETS, "name " + name, "register", args, replayed, 0));
    } catch (PythonException failure) {
      throw refusal(failure, "ValueError", "TypeError");
    }
  }

  /**
   * Removes a name from the registry.
   *
   * @param name the full name
   * @return whether it was there
   */
  public boolean remove(String name) {
    scope.checkOpen();
    SetupStep step = SetupStep.of(Effect.UNSETS, "name " + name, "remove", name);
    return scope.interpreters.setUp(scope, step).asBoolean();
  }

  /** {@return the names in the registry, sorted} */
  public List<String> listNames() {
    return scope.builtin("names").asList().stream().map(String.class::cast).toList();
  }

  /**
   * Makes a tensor of zeros in memory that workers share, so that no call copies it.
   *
   * @param shape the extent of each axis
   * @param dtype the type of the elements
   * @return an owned tensor
   */
  public NDArray empty(long[] shape, TVMType dtype) {
    scope.checkOpen();
    TensorInfo.count(shape, dtype);
    return scope.interpreters.empty(scope, shape.clone(), dtype);
  }

  /**
   * Makes a float32 tensor of zeros in memory that workers share.
   *
   * @param shape the extent of each axis
   * @return an owned tensor
   */
  public NDArray empty(long... shape) {
    return empty(shape, TVMType.named("float32"));
  }

  /**
   * Converts a value to Python, and leaves it there.
   *
   * @param value such as a record with a {@link TypeKey}
   * @return an owned handle to the Python object
   */
  public ObjectRef object(Object value) {
    return value == null ? ObjectRef.nullRef() : scope.builtin("reference", value).asObjectRef();
  }

  /**
   * Reads a typed object, whose type must have been declared in Python.
   *
   * @param json what {@link ObjectRef#toJson} wrote, in either language
   * @return an owned handle
   */
  public ObjectRef objectFromJson(String json) {
    try (TVMValue read = scope.builtin("from_json", json)) {
      return read.asObjectRef().copy();
    }
  }

  /** Makes this the registry that the static methods of {@link Function} act on, until closed. */
  public void makeDefault() {
    scope.checkOpen();
    DefaultPython.choose(this);
  }

  private Set<Scope> countedScopes() {
    return new LinkedHashSet<>(List.of(scope, scope.interpreters.callbackScope(), Scope.LOCAL));
  }

  /**
   * {@return how many owned handles are unreleased} These are this object's results and copies,
   * every {@code convertFunc}, and in-process, the handles that Python code owns.
   */
  public int liveHandles() {
    return countedScopes().stream().mapToInt(Scope::ownedCount).sum()
        + scope.interpreters.pythonHandleSites().size();
  }

  /** {@return a description of each handle that {@link #liveHandles} counts} */
  public List<String> liveHandleSites() {
    return Stream.concat(
            countedScopes().stream().flatMap(counted -> counted.ownedSites().stream()),
            scope.interpreters.pythonHandleSites().stream())
        .toList();
  }

  /**
   * Replaces the workers by new ones, which import the code afresh; no call fails meanwhile. If the
   * new ones cannot be set up, this throws and the old ones stay. It needs workers.
   */
  public void reload() {
    scope.checkOpen();
    scope.interpreters.reload();
  }

  /** {@return the state and counters of the workers, without waiting for any} */
  public Health health() {
    return scope.interpreters.health(scope);
  }

  /** Releases this object's handles and names, and stops its workers. It may be called again. */
  @Override
  public void close() {
    if (DefaultPython.closed(this)) {
      scope.transport.close(scope);
    }
  }

  /** Chooses how Python runs. Each method checks its argument at once. */
  public static final class Builder {
    private final Startup startup = new Startup();

    private Builder() {}

    private long poolSetting(String method, long value, long least) {
      if (value < least) {
        throw new IllegalArgumentException(method + "(" + value + "): give " + least + " or more");
      }
      startup.poolOption = method;
      return value;
    }

    /**
     * Chooses the interpreter. By default it is the first of: the system property {@code
     * packcall.python}, PACKCALL_PYTHON, VIRTUAL_ENV, CONDA_PREFIX, ./.venv and python3 on PATH.
     *
     * @param interpreter an interpreter, or the folder of a venv or conda environment
     * @return this
     */
    public Builder executable(Path interpreter) {
      startup.executable = Objects.requireNonNull(interpreter, "interpreter");
      return this;
    }

    /**
     * Runs Python in an environment that uv builds from these files, and caches.
     *
     * @param files requirements or lock files
     * @return this
     */
    public Builder requirements(Path... files) {
      for (Path file : files) {
        if (!Files.isRegularFile(file)) {
          throw new IllegalArgumentException(
              "requirements: there is no file " + file.toAbsolutePath());
        }
        startup.requirements.add(file);
      }
      return this;
    }

    /**
     * The same for a file in the application's jar, which may include others beside it.
     *
     * @param resource as {@code App.class.getResource("/requirements.txt")} gives it
     * @return this
     */
    public Builder requirements(URL resource) {
      if (resource == null) {
        throw new IllegalArgumentException(
            "requirements: there is no such resource; one at the jar's root is named with a slash,"
                + " as in getResource(\"/requirements.txt\")");
      }
      startup.requirements.add(resource);
      return this;
    }

    /**
     * Has uv find this version of Python, or install it, and runs in an environment built on that.
     *
     * @param version such as "3.13", "3.13.2" or the free-threaded "3.14t"
     * @return this
     */
    public Builder pythonVersion(String version) {
      if (!version.matches("3\\.[1-9]\\d(\\.\\d+)?t?") || version.matches("3\\.1[0-3].*t")) {
        throw new IllegalArgumentException(
            "pythonVersion: give 3.10 or later, such as \"3.13\", or with no GIL \"3.14t\" or"
                + " later, not \""
                + version
                + "\"");
      }
      startup.pythonVersion = version;
      return this;
    }

    /**
     * Puts a folder or a zip file at the front of Python's import path.
     *
     * @param entry which must exist; earlier ones are searched first
     * @return this
     */
    public Builder path(Path entry) {
      if (!Files.exists(entry)) {
        throw new IllegalArgumentException("path: there is no folder " + entry.toAbsolutePath());
      }
      startup.paths.add(0, entry.toAbsolutePath());
      return this;
    }

    /**
     * Makes the Python code in a folder of the application's resources importable.
     *
     * @param folder such as "python", for src/main/resources/python
     * @return this
     */
    public Builder resources(String folder) {
      startup.resources.add(folder.replaceAll("^/+|/+$", ""));
      return this;
    }

    /**
     * Chooses where resources, and the classes that Python names, are found.
     *
     * @param classLoader by default, the context class loader of the thread that starts Python
     * @return this
     */
    public Builder classLoader(ClassLoader classLoader) {
      startup.loader = Objects.requireNonNull(classLoader, "classLoader");
      return this;
    }

    /**
     * Runs Python in child processes, which can be killed and replaced.
     *
     * @param count how many; by default there are none, and Python runs in this process
     * @return this
     */
    public Builder workers(int count) {
      if (count < 1) {
        throw new IllegalArgumentException(
            "workers(" + count + "): give 1 or more, or omit it to run in-process");
      }
      startup.workers = count;
      return this;
    }

    /**
     * Lets a worker run several calls at once, on threads.
     *
     * @param count by default 1
     * @return this
     */
    public Builder callsPerWorker(int count) {
      startup.callsPerWorker = (int) poolSetting("callsPerWorker", count, 1);
      return this;
    }

    /**
     * Bounds the calls that wait for a worker; one more throws RejectedExecutionException.
     *
     * @param count by default 1024
     * @return this
     */
    public Builder maxQueue(int count) {
      startup.maxQueue = (int) poolSetting("maxQueue", count, 1);
      return this;
    }

    /**
     * Replaces a worker after so many calls. It goes on answering until its successor is ready.
     *
     * @param count by default, never
     * @return this
     */
    public Builder recycleAfterCalls(long count) {
      startup.recycleAfterCalls = poolSetting("recycleAfterCalls", count, 1);
      return this;
    }

    /**
     * Replaces a worker whose resident memory has grown past a limit.
     *
     * @param bytes by default, never
     * @return this
     */
    public Builder recycleAfterBytes(long bytes) {
      startup.recycleAfterBytes = poolSetting("recycleAfterBytes", bytes, 1);
      return this;
    }

    /**
     * Keeps more workers set up but idle, to take over at once from one that is lost or recycled.
     *
     * @param count by default none
     * @return this
     */
    public Builder spareWorkers(int count) {
      startup.spares = (int) poolSetting("spareWorkers", count, 0);
      return this;
    }

    /**
     * Sets how long a cancelled call may take to end, before its worker is killed. Its caller waits
     * for no more than 200 ms of that.
     *
     * @param grace by default 200 ms
     * @return this
     */
    public Builder killGrace(Duration grace) {
      startup.graceNanos =
          poolSetting("killGrace", grace.isZero() ? 1 : positiveNanos(grace, "killGrace"), 1);
      return this;
    }

    /**
     * Sets how many threads torch, BLAS, ONNX Runtime and their like use in each worker.
     *
     * @param count by default the cores divided among the workers, unless OMP_NUM_THREADS is set
     * @return this
     */
    public Builder threadsPerWorker(int count) {
      startup.threads = (int) poolSetting("threadsPerWorker", count, 1);
      return this;
    }

    /**
     * Sets an environment variable in every worker.
     *
     * @param name the variable
     * @param value its value
     * @return this
     */
    public Builder env(String name, String value) {
      Startup.checkVariable(name, value);
      return env(index -> Map.of(name, value));
    }

    /**
     * Sets environment variables that differ among the workers. A later setting wins.
     *
     * @param variables asked once for each index from 0 to n-1, which a replacement keeps
     * @return this
     */
    public Builder env(IntFunction<Map<String, String>> variables) {
      startup.variables.add(Objects.requireNonNull(variables, "variables"));
      startup.poolOption = "env";
      return this;
    }

    /**
     * Chooses the workers' working folder.
     *
     * @param folder which must exist; by default the JVM's
     * @return this
     */
    public Builder directory(Path folder) {
      if (!Files.isDirectory(Objects.requireNonNull(folder, "folder"))) {
        throw new IllegalArgumentException(
            "directory: there is no folder " + folder.toAbsolutePath());
      }
      startup.directory = folder.toAbsolutePath();
      startup.poolOption = "directory";
      return this;
    }

    /**
     * Sends entries with every call, such as an MDC or a trace parent. Python reads them from
     * {@code packcall.context()}, and routed log lines begin with them.
     *
     * @param entries asked on the calling thread; it may give null, and must not call Python
     * @return this
     */
    public Builder context(Supplier<? extends Map<String, String>> entries) {
      startup.context = Objects.requireNonNull(entries, "entries");
      return this;
    }

    /**
     * Gives every call a deadline, after which it throws {@link CallTimeoutException}.
     *
     * @param timeout by default, none
     * @return this
     */
    public Builder timeout(Duration timeout) {
      startup.timeoutNanos = positiveNanos(timeout, "timeout");
      return this;
    }

    /**
     * Bounds the time that a worker may take to start and replay its set-up.
     *
     * @param timeout by default, five minutes
     * @return this
     */
    public Builder startTimeout(Duration timeout) {
      startup.startTimeoutNanos =
          poolSetting("startTimeout", positiveNanos(timeout, "startTimeout"), 1);
      return this;
    }

    /**
     * {@return this, after routing Python's logging and warnings to System.Logger "python.NAME"}
     */
    public Builder routeLogging() {
      startup.routeLogging = true;
      return this;
    }

    /** {@return this, after routing printed lines to System.Logger "python.stdout" and its twin} */
    public Builder routeOutput() {
      startup.routeOutput = true;
      return this;
    }

    /** {@return the running Python} Throws {@link PackedException} if it cannot be started. */
    public Python start() {
      return startup.run();
    }

    /** With no Python over it, so that no static method can come to act on it. */
    Scope startUnlisted() {
      return startup.openScope(Python.class.getClassLoader());
    }
  }
}
