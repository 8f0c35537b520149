package org.packcall.internal;

import java.util.List;
import org.packcall.CallTimeoutException;
import org.packcall.Function;
import org.packcall.Health;
import org.packcall.Module;
import org.packcall.NDArray;
import org.packcall.NDArrayBase;
import org.packcall.ObjectRef;
import org.packcall.PackedException;
import org.packcall.Python;
import org.packcall.PythonException;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.Table;
import org.packcall.WorkerDiedException;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.core.Claim;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.PoolCounts;
import org.packcall.internal.core.Scope;
import org.packcall.internal.table.Columns;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;

/**
 * The way from the internal packages to the package-private members of the API's classes, where
 * each is described. The one instance is a constant, so the JIT inlines these calls.
 */
public abstract class Access {
  private static Access provided;

  public static final Access API = load();

  @SuppressWarnings("this-escape") // it has no state
  protected Access() {
    provided = this;
  }

  // Its initialiser makes the instance: a reflective constructor would slow every start.
  private static Access load() {
    try {
      Class.forName("org.packcall.ApiAccess");
      return provided;
    } catch (ClassNotFoundException missing) {
      throw new LinkageError("packcall's jar is incomplete", missing);
    }
  }

  // Any value.

  public abstract TVMValue number(long number);

  public abstract TVMValue holding(Object plain);

  public abstract Object plain(TVMValue value);

  public abstract Object convert(TVMValue value, Coercion target);

  public abstract Claim claim(TVMValue value);

  public abstract TVMValue duplicate(TVMValue handle, boolean owned);

  public abstract TVMValue withTarget(TVMValue handle, Counted target, boolean owned);

  // Functions.

  public abstract Function remoteFunction(Scope scope, Counted target, String name, boolean owned);

  public abstract Function localFunction(Function.Callback callback, Scope scope, boolean owned);

  public abstract Function unowned(Function function, String name, boolean resident);

  public abstract boolean isLocal(Function function);

  public abstract Function.Callback callback(Function function);

  public abstract String name(Function function);

  public abstract long timeoutNanos(Function function);

  public abstract int retries(Function function);

  // Other handles.

  public abstract Module module(Scope scope, Counted target, String name, boolean owned);

  public abstract ObjectRef object(
      Scope scope, Counted target, String typeName, boolean callable, boolean owned);

  public abstract String typeName(ObjectRef object);

  public abstract NDArray tensor(Scope scope, Storage memory, TensorInfo info, boolean owned);

  public abstract TensorInfo info(NDArrayBase tensor);

  public abstract Storage retain(NDArrayBase tensor);

  public abstract TVMType elementType(int typeCode, int bits);

  /** Takes over a count. */
  public abstract Table table(Columns columns);

  public abstract Columns retain(Table table);

  // Interpreters.

  public abstract Python defaultPython();

  public abstract Health health(
      boolean healthy,
      boolean ready,
      int workers,
      List<Long> pids,
      int queued,
      PoolCounts counts,
      String lastFailure);

  // Exceptions.

  public abstract PythonException pythonException(
      String type, String text, StackTraceElement[] frames, ObjectRef original, Throwable cause);

  public abstract StackTraceElement[] addOuterFrames(
      PythonException exception, StackTraceElement[] all);

  public abstract Counted retainOriginal(PythonException exception);

  public abstract PackedException packedException(String message, Throwable cause);

  public abstract CallTimeoutException timeoutException(
      long timeoutNanos, boolean stopped, String outcome);

  public abstract WorkerDiedException workerDiedException(
      String message, int exitCode, String stderr, Throwable cause);
}
