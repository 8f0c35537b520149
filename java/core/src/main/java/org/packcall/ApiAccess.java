package org.packcall;

import java.util.List;
import org.packcall.internal.Access;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.PoolCounts;
import org.packcall.internal.core.Scope;
import org.packcall.internal.table.Columns;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;

/** Lends this package's hidden members to the internal ones. Only {@link Access} may name it. */
final class ApiAccess extends Access {
  static {
    new ApiAccess();
  }

  @Override
  public TVMValue number(long number) {
    return new TVMValue(number);
  }

  @Override
  public TVMValue holding(Object plain) {
    return TVMValue.holding(plain);
  }

  @Override
  public Object plain(TVMValue value) {
    return value.plain();
  }

  @Override
  public Object convert(TVMValue value, Coercion target) {
    return value.convert(target);
  }

  @Override
  public Claim claim(TVMValue value) {
    return value.claim;
  }

  @Override
  public TVMValue duplicate(TVMValue handle, boolean owned) {
    return handle.duplicate(owned);
  }

  @Override
  public TVMValue withTarget(TVMValue handle, Counted target, boolean owned) {
    return handle.withTarget(target, owned);
  }

  @Override
  public Function remoteFunction(Scope scope, Counted target, String name, boolean owned) {
    return Function.remote(scope, target, name, owned);
  }

  @Override
  public Function localFunction(Function.Callback callback, Scope scope, boolean owned) {
    return Function.local(callback, scope, owned);
  }

  @Override
  public Function unowned(Function function, String name, boolean resident) {
    return function.unowned(name, resident);
  }

  @Override
  public boolean isLocal(Function function) {
    return function.isLocal();
  }

  @Override
  public Function.Callback callback(Function function) {
    return function.callback();
  }

  @Override
  public String name(Function function) {
    return function.name;
  }

  @Override
  public long timeoutNanos(Function function) {
    return function.timeoutNanos;
  }

  @Override
  public int retries(Function function) {
    return function.retries;
  }

  @Override
  public Module module(Scope scope, Counted target, String name, boolean owned) {
    return new Module(scope, target, name, owned);
  }

  @Override
  public ObjectRef object(
      Scope scope, Counted target, String typeName, boolean callable, boolean owned) {
    return new ObjectRef(scope, target, typeName, callable, owned);
  }

  @Override
  public String typeName(ObjectRef object) {
    return object.typeName;
  }

  @Override
  public Table table(Columns columns) {
    return new Table(columns);
  }

  @Override
  public Columns retain(Table table) {
    try {
      return (Columns) table.claim.retain();
    } finally {
      java.lang.ref.Reference.reachabilityFence(table);
    }
  }

  @Override
  public NDArray tensor(Scope scope, Storage memory, TensorInfo info, boolean owned) {
    return new NDArray(scope, memory, info, owned);
  }

  @Override
  public TensorInfo info(NDArrayBase tensor) {
    return tensor.info;
  }

  @Override
  public Storage retain(NDArrayBase tensor) {
    return tensor.retain();
  }

  @Override
  public TVMType elementType(int typeCode, int bits) {
    return TVMType.fromWire(typeCode, bits);
  }

  @Override
  public Python defaultPython() {
    return DefaultPython.current();
  }

  @Override
  public Health health(
      boolean healthy,
      boolean ready,
      int workers,
      List<Long> pids,
      int queued,
      PoolCounts counts,
      String lastFailure) {
    return new Health(healthy, ready, workers, pids, queued, counts, lastFailure);
  }

  @Override
  public PythonException pythonException(
      String type, String text, StackTraceElement[] frames, ObjectRef original, Throwable cause) {
    return new PythonException(type, text, frames, original, cause);
  }

  @Override
  public StackTraceElement[] addOuterFrames(PythonException exception, StackTraceElement[] all) {
    return exception.addOuterFrames(all);
  }

  @Override
  public Counted retainOriginal(PythonException exception) {
    return exception.retainOriginal();
  }

  @Override
  public PackedException packedException(String message, Throwable cause) {
    return cause == null ? new PackedException(message) : new PackedException(message, cause);
  }

  @Override
  public CallTimeoutException timeoutException(long timeoutNanos, boolean stopped, String outcome) {
    return new CallTimeoutException(timeoutNanos, stopped, outcome);
  }

  @Override
  public WorkerDiedException workerDiedException(
      String message, int exitCode, String stderr, Throwable cause) {
    return new WorkerDiedException(message, exitCode, stderr, cause);
  }
}
