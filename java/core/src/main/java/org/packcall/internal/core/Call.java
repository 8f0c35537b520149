package org.packcall.internal.core;

import static org.packcall.internal.Access.API;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.packcall.Function;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.util.Buffers.Region;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Regions;
import org.packcall.internal.wire.Mismatch;
import org.packcall.internal.wire.Wire;

/** One call to Python, from its first argument to its result. It is leased from a pool. */
public final class Call extends Message {
  private static final AtomicIntegerFieldUpdater<Call> LEASED =
      AtomicIntegerFieldUpdater.newUpdater(Call.class, "leased");
  private static final AtomicIntegerFieldUpdater<Call> RUNNING =
      AtomicIntegerFieldUpdater.newUpdater(Call.class, "runningId");
  private static final AtomicIntegerFieldUpdater<Call> SHARERS =
      AtomicIntegerFieldUpdater.newUpdater(Call.class, "sharers");

  /** The frame of a call that is not pooled, which goes back when it is closed; else null. */
  private final Region lent;

  private volatile int leased = 1;

  /** How many besides the caller have yet to close it. */
  private volatile int sharers;

  private int id;

  /** How many of the positional arguments are the library's own. */
  private int hidden;

  /** Null for a built-in, which the first argument names. */
  public Function function;

  /** 0 for no deadline. */
  public long timeoutNanos;

  /** Of a call that has been waiting for a thread; null if its time starts as it is made. */
  private Deadline running;

  public int retries;

  /** Whether this is the user's call, not one of the library's. */
  public boolean counted;

  // Read by the thread that looks for interrupted callers.
  private Thread runner;
  public volatile int runningId;

  /** An id, not a flag, which an Error could leave set for the next call. */
  private volatile int cancelledId;

  /** It starts out leased. */
  Call(int firstId, Region lent) {
    super(lent == null ? ByteBuffer.allocateDirect(Wire.FRAME_BYTES) : lent.buffer);
    this.lent = lent;
    id = firstId;
  }

  boolean tryLease() {
    return LEASED.compareAndSet(this, 0, 1);
  }

  boolean isLeased() {
    return leased == 1;
  }

  /** {@code flags} is {@link Wire#TYPED} if the result will be converted to a known type. */
  public static Call to(Function function, int flags) {
    API.claim(function).check();
    Call call = inContext(API.claim(function).scope, flags, API.timeoutNanos(function));
    call.function = function;
    call.retries = API.retries(function);
    call.counted = true;
    return call;
  }

  /** For a function of the library's own that runs the user's code. */
  static Call step(Function function, long timeoutNanos) {
    API.claim(function).check();
    Call call = inContext(API.claim(function).scope, 0, timeoutNanos);
    call.function = function;
    return call;
  }

  public static Call named(Scope scope, String builtin, long timeoutNanos, Object... args) {
    scope.checkOpen();
    Call call = CallPool.lease().begin(scope, Wire.CALL, 0, timeoutNanos);
    return call.put(builtin).hideArguments().putAll(args);
  }

  /** As {@link #named}, for a built-in that runs the user's code. */
  public static Call forUser(Scope scope, String builtin, long timeoutNanos, Object... args) {
    scope.checkOpen();
    return inContext(scope, 0, timeoutNanos).put(builtin).hideArguments().putAll(args);
  }

  private static Call inContext(Scope scope, int flags, long timeoutNanos) {
    if (scope.context == null) {
      return CallPool.lease().begin(scope, Wire.CALL, flags, timeoutNanos);
    }
    Map<String, String> entries = scope.context.get();
    return CallPool.lease()
        .begin(scope, Wire.CALL, flags | Wire.CONTEXT, timeoutNanos)
        .write(entries == null ? Map.of() : entries, "context");
  }

  /** A call that was encoded before. It takes over a count on what each handle holds. */
  public static Call again(Scope scope, byte[] encoded, int positional, List<Outgoing> handles) {
    Call call = CallPool.lease().begin(scope, Wire.CALL, 0, 0);
    call.positional = positional;
    handles.forEach(call::add);
    try {
      call.restore(encoded);
    } catch (RuntimeException | Error failure) {
      call.close();
      throw failure;
    }
    return call;
  }

  /** A message that only carries the releases that are waiting, in both directions. */
  public static Call releasing(Scope scope) {
    return CallPool.lease().begin(scope, Wire.RELEASE, 0, 0);
  }

  private Call begin(Scope owner, byte kind, int flags, long timeout) {
    if (scope != owner) {
      scope = owner;
    }
    timeoutNanos = timeout;
    running = null;
    retries = 0;
    counted = false;
    hidden = 0;
    start(kind, flags);
    return this;
  }

  public Deadline deadline() {
    return running != null ? running : Deadline.after(timeoutNanos);
  }

  /** The bytes so far, of a call that has not been sealed. */
  public byte[] encoded() {
    byte[] bytes = new byte[position];
    buffer.get(0, bytes);
    return bytes;
  }

  /** Puts back what {@link #encoded} gave, over any part of a reply. */
  public void restore(byte[] encoded) {
    dropIncoming();
    position = 0;
    putBytes(encoded);
  }

  /** Drops the trailer, which starts at {@code end}, so that it can be sealed for another peer. */
  public void unseal(int end) {
    position = end;
  }

  /** Leaves the arguments so far out of the positions that error messages give. */
  public Call hideArguments() {
    hidden = positional;
    return this;
  }

  public Call put(long value) {
    putTaggedLong(Wire.INT, value);
    positional++;
    return this;
  }

  Call put(double value) {
    writer.write(value);
    positional++;
    return this;
  }

  Call put(boolean value) {
    writer.write(value);
    positional++;
    return this;
  }

  /** Ends the lease if it throws. */
  public Call put(Object value) {
    positional++;
    return write(value, null);
  }

  public Call putAll(Object[] values) {
    for (Object value : values) {
      if (value instanceof Long number) {
        put(number.longValue());
      } else {
        put(value);
      }
    }
    return this;
  }

  /** Keywords come after all positional arguments. */
  public Call putKeyword(String name, Object value) {
    keywords++;
    return write(name, name).write(value, name);
  }

  private Call write(Object value, String keyword) {
    try {
      writer.write(value);
      return this;
    } catch (RuntimeException | Error failure) {
      String place =
          keyword == null ? "argument " + (positional - hidden) : "argument '" + keyword + "'";
      close();
      if (failure instanceof Mismatch mismatch) {
        throw mismatch.in(place);
      }
      throw failure;
    }
  }

  /** Gives the call its id, by which the built-in "cancel" finds it. */
  public int nextId() {
    return id += lent == null ? CallPool.ID_STEP : 0;
  }

  /** Shows the call to the thread that looks for interrupted callers. */
  public void startRunning() {
    Thread current = Thread.currentThread();
    if (runner != current) {
      runner = current;
    }
    RUNNING.lazySet(this, id);
  }

  public void stopRunning() {
    RUNNING.lazySet(this, 0);
  }

  /** Has the Python code stopped, as an interrupt of its caller does. */
  void cancel() {
    cancelledId = id;
  }

  public boolean shouldStop(int running) {
    return (cancelledId == running || runner.isInterrupted()) && runningId == running;
  }

  /** Makes the lease last until {@link #close} has been called once more. */
  void shareLease() {
    SHARERS.incrementAndGet(this);
  }

  /** Each finish method makes the call and ends the lease. A handle that it returns is owned. */
  public TVMValue finishValue() {
    return (TVMValue) finish(null);
  }

  /** For a {@code target} that gives a Long. */
  public long finishLong(Coercion target) {
    try {
      if (!exchange()) {
        throw Failures.rethrow(sender.errors.read(this));
      }
      return holdsOnly(Wire.INT) ? buffer.getLong(position + 1) : (Long) result(target);
    } finally {
      close();
    }
  }

  /** For a {@code target} that gives a Double. */
  double finishDouble(Coercion target) {
    try {
      if (!exchange()) {
        throw Failures.rethrow(sender.errors.read(this));
      }
      return holdsOnly(Wire.FLOAT) ? buffer.getDouble(position + 1) : (Double) result(target);
    } finally {
      close();
    }
  }

  private boolean holdsOnly(byte tag) {
    return limit - position == 9 && buffer.get(position) == tag;
  }

  /** With a null target, the result is a TVMValue. */
  public Object finish(Coercion target) {
    try {
      if (!exchange()) {
        throw Failures.rethrow(sender.errors.read(this));
      }
      return result(target);
    } finally {
      close();
    }
  }

  public CompletableFuture<Object> finishAsync(Coercion target) {
    Function kept;
    try {
      kept =
          function =
              (Function) API.duplicate(function, false); // the caller may release it straight away
    } catch (IllegalStateException released) {
      close();
      throw released;
    }
    running = Deadline.after(timeoutNanos);
    Task<Object> task = new Task<>(() -> finish(target), this::close);
    task.startIn(scope.interpreters.lanes(), running);
    task.whenComplete((result, failure) -> API.claim(kept).release());
    return task;
  }

  /** False if Python raised. The caller throws, as each frame of a stack trace takes time. */
  private boolean exchange() {
    if (Tracing.isOn() && counted && function != null) {
      Tracing.exchange(this);
    } else {
      scope.transport.exchange(this);
    }
    return kind() == Wire.RETURN;
  }

  private Object result(Coercion target) {
    for (int i = 0; timeoutNanos != 0 && i < incoming.size(); i++) {
      if (incoming.get(i).remote != null) {
        incoming.get(i).remote.timeoutNanos = timeoutNanos;
      }
    }
    try {
      return target == null ? reader.readValue(true) : reader.readAs(target);
    } catch (Mismatch mismatch) {
      throw mismatch.in("result");
    }
  }

  public void close() {
    if (sharers != 0) {
      if (SHARERS.getAndDecrement(this) > 0) {
        return;
      }
      sharers = 0;
    }
    clear();
    shrink();
    function = null;
    if (lent == null) {
      LEASED.lazySet(this, 0);
    } else if (CallPool.forget(this)) {
      Regions.giveBack(lent);
    }
  }
}
