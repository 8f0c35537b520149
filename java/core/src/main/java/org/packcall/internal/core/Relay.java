package org.packcall.internal.core;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;

/**
 * An in-process call whose caller must stay out of native code: to keep a deadline, or because it
 * is a virtual thread. Only Python runs on the {@link Helper}. The caller does all that is Java,
 * callbacks included, and what those call runs on the same helper, as it would in one worker.
 */
public final class Relay {
  /** The three parts of a transport's exchange. */
  public interface Legs {
    void depart(Call call);

    /** Runs the Python code, and returns what {@link #arrive} needs. */
    int cross(Call call);

    void arrive(Call call, int outcome);

    /** The legs for a call that cannot run on the Python thread of any call that encloses it. */
    default Legs apart() {
      return this;
    }
  }

  private enum State {
    IN_PYTHON,
    IN_CALLBACK,
    ANSWERED,
    /** The caller has gone, and the helper will clean up. */
    ABANDONED
  }

  /**
   * What a thread is in the middle of. A caller in a callback has a {@code helper}. A helper is
   * {@code helping}, and has a {@code relay} unless the innermost call is one of its own.
   */
  private record Context(Deadline deadline, Helper helper, boolean helping, Relay relay) {
    static final Context NONE = new Context(Deadline.NONE, null, false, null);
  }

  /** How long a caller waits for the Python code that it has cancelled. */
  private static final long GRACE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private static final ThreadLocal<Context> CONTEXT = new ThreadLocal<>();
  private static final Semaphore VIRTUAL_CALLERS = new Semaphore(256, true);

  private final Call call;
  private final Legs legs;
  private final Deadline deadline;
  private final boolean hasPermit;
  private final Thread caller = Thread.currentThread();
  private final ClassLoader contextLoader = caller.getContextClassLoader();
  private final AtomicReference<State> state = new AtomicReference<>(State.IN_PYTHON);

  // Each change of state publishes these.
  private Helper helper;
  private Supplier<Void> callback;
  private Throwable failure;
  private int outcome;

  /** The helper's thread while it runs the call. Guarded by this. */
  private Thread runner;

  // The caller's own.
  private boolean interrupted;
  private boolean late;
  private Deadline grace;

  private Relay(Call call, Legs legs, Deadline deadline, boolean hasPermit) {
    this.call = call;
    this.legs = legs;
    this.deadline = deadline;
    this.hasPermit = hasPermit;
  }

  /** False for a call that may simply run on this thread. */
  public static boolean isNeeded(Call call) {
    return call.timeoutNanos != 0 || Threads.onVirtualThread() || CONTEXT.get() != null;
  }

  public static void exchange(Call call, Legs legs) {
    Context outer = context();
    if (outer.helping() && isCovered(call, outer)) {
      // Java code that Python reached through JPype makes this call, and so it has the callbacks.
      runHere(
          () -> {
            legs.depart(call);
            legs.arrive(call, legs.cross(call));
          });
      return;
    }
    Deadline deadline = earlier(call.deadline(), outer.deadline());
    Helper enclosing = outer.helper() == null || outer.helper().isStuck() ? null : outer.helper();
    boolean needsPermit = enclosing == null && Threads.onVirtualThread();
    admit(deadline, needsPermit);
    Relay relay = new Relay(call, enclosing == null ? legs.apart() : legs, deadline, needsPermit);
    relay.start(enclosing);
    relay.finish();
    if (needsPermit) {
      relay.helper.giveBack();
    }
  }

  /** Whether the helper's caller already keeps what deadline the call has. */
  private static boolean isCovered(Call call, Context outer) {
    return call.timeoutNanos == 0
        || (call.timeoutNanos == call.scope.timeoutNanos && outer.deadline().timeoutNanos() != 0);
  }

  private static void admit(Deadline deadline, boolean needsPermit) {
    if (Thread.currentThread().isInterrupted()) {
      throw Failures.interrupted();
    }
    try {
      if (deadline.hasPassed()
          || needsPermit
              && !VIRTUAL_CALLERS.tryAcquire(deadline.remainingNanos(), TimeUnit.NANOSECONDS)) {
        throw Failures.timedOut(deadline.timeoutNanos(), true, "it never started");
      }
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw Failures.interrupted();
    }
  }

  private void start(Helper enclosing) {
    try {
      legs.depart(call);
      helper = enclosing != null ? enclosing : Helper.ofThisThread();
      while (!helper.offer(this::runOnHelper)) {
        helper = Helper.ofThisThread();
      }
    } catch (RuntimeException | Error notStarted) {
      returnPermit();
      throw notStarted;
    }
  }

  private void returnPermit() {
    if (hasPermit) {
      VIRTUAL_CALLERS.release();
    }
  }

  private void finish() {
    boolean answered = false;
    try {
      answered = serveUntilAnswered();
    } finally {
      answered = answered || !abandon();
      if (interrupted) {
        caller.interrupt();
      }
    }
    if (answered) {
      if (failure != null) {
        throw Failures.rethrow(failure);
      }
      legs.arrive(call, outcome);
    }
    if (interrupted) {
      throw Failures.interrupted();
    }
    if (late) {
      throw Failures.timedOut(
          deadline.timeoutNanos(),
          answered,
          answered
              ? "the Python code has stopped"
              : "it is still running in native code or an import, which only workers(n) can stop");
    }
  }

  /** False if the call was cancelled and did not end in time. */
  private boolean serveUntilAnswered() {
    for (State now; (now = state.get()) != State.ANSWERED; ) {
      if (now == State.IN_CALLBACK) {
        serveCallback();
      } else if (helper.callersSpinner.spinUntil(() -> state.get() != State.IN_PYTHON)) {
        continue;
      } else {
        LockSupport.parkNanos(this, (grace != null ? grace : deadline).remainingNanos());
        if (state.get() == State.ANSWERED) {
          break;
        }
      }
      cancelIfDue();
      // A nested call that is stuck has had the grace already.
      if (grace != null && (grace.hasPassed() || helper.isStuck())) {
        return false;
      }
    }
    return true;
  }

  private void serveCallback() {
    try {
      within(new Context(deadline, helper, false, null), callback);
    } catch (Throwable noStackOrMemory) {
      failure = noStackOrMemory;
    } finally {
      state.set(State.IN_PYTHON);
      helper.wake();
    }
  }

  private void cancelIfDue() {
    interrupted |= Thread.interrupted();
    late |= deadline.hasPassed();
    if (grace != null || !(interrupted || late)) {
      return;
    }
    long left = GRACE_NANOS + Math.min(0, deadline.remainingNanos());
    grace = Deadline.after(left > 0 ? left : GRACE_NANOS); // a callback may have used it all
    call.cancel();
    synchronized (this) {
      if (runner != null) {
        runner.interrupt(); // Python may be waiting in Java, through JPype
      }
    }
  }

  /** Leaves the call to the helper. False if it has been answered after all. */
  private boolean abandon() {
    call.cancel();
    call.shareLease();
    synchronized (this) {
      if (state.get() == State.ANSWERED) {
        call.close();
        return false;
      }
      state.set(State.ABANDONED);
      helper.abandoned.incrementAndGet();
    }
    helper.wake();
    return true;
  }

  private void runOnHelper() {
    Thread thread = Thread.currentThread();
    ClassLoader ownLoader = thread.getContextClassLoader();
    synchronized (this) {
      runner = thread;
    }
    try {
      thread.setContextClassLoader(contextLoader);
      outcome = within(new Context(deadline, null, true, this), () -> legs.cross(call));
    } catch (Throwable thrown) {
      failure = thrown;
    }
    thread.setContextClassLoader(ownLoader);
    returnPermit();
    boolean abandoned;
    synchronized (this) {
      runner = null;
      abandoned = state.getAndSet(State.ANSWERED) == State.ABANDONED;
    }
    Thread.interrupted(); // a cancellation that came too late must not hit the next call
    if (abandoned) {
      discardReply();
    } else {
      LockSupport.unpark(caller);
    }
  }

  private void discardReply() {
    try {
      if (failure == null) {
        legs.arrive(call, outcome);
      }
    } catch (RuntimeException | Error unwanted) {
      Threads.log(System.Logger.Level.DEBUG, "a call failed after its caller had left", unwanted);
    } finally {
      call.close();
      helper.abandoned.decrementAndGet();
    }
  }

  /** The call whose Python code this thread is running for another thread, or null. */
  public static Relay current() {
    Context context = CONTEXT.get();
    return context == null ? null : context.relay();
  }

  /** Has the caller run {@code work}, and waits for it. False if the caller has left instead. */
  public boolean callBack(Runnable work) {
    boolean[] ran = {false};
    callback =
        () -> {
          ran[0] = true;
          work.run();
          return null;
        };
    if (state.compareAndSet(State.IN_PYTHON, State.IN_CALLBACK)) {
      LockSupport.unpark(caller);
      helper.workUntil(() -> state.get() != State.IN_CALLBACK);
    }
    Throwable thrown = failure;
    if (thrown != null) {
      failure = null;
      throw Failures.rethrow(thrown);
    }
    return ran[0];
  }

  /** Runs {@code work} here, and with it the Python code of the calls that it makes. */
  public static void runHere(Runnable work) {
    within(
        new Context(context().deadline(), null, true, null),
        () -> {
          work.run();
          return null;
        });
  }

  /**
   * Runs a Java function on this thread, which is interrupted at the deadline. The function's calls
   * to the Python in this process end by then too.
   */
  public static Object runLocal(long timeoutNanos, Supplier<Object> function) {
    Thread thread = Thread.currentThread();
    Deadline deadline = Deadline.after(timeoutNanos);
    CompletableFuture<Void> timer = new CompletableFuture<>();
    CompletableFuture<Boolean> rang =
        timer.handle(
            (inTime, late) -> {
              boolean rings = late != null && !thread.isInterrupted();
              if (rings) {
                thread.interrupt();
              }
              return rings;
            });
    timer.orTimeout(timeoutNanos, TimeUnit.NANOSECONDS);
    Context outer = context();
    Context inner =
        new Context(earlier(deadline, outer.deadline()), outer.helper(), outer.helping(), null);
    Object result = null;
    Exception thrown = null;
    try {
      result = within(inner, function);
    } catch (Exception failure) { // a checked one arrives as it is
      thrown = failure;
    } finally {
      timer.complete(null);
      if (rang.join()) {
        Thread.interrupted();
      }
    }
    if (deadline.hasPassed()) {
      if (result instanceof TVMValue unwanted) {
        unwanted.release();
      }
      RuntimeException late = Failures.timedOut(timeoutNanos, true, "the Java function has ended");
      if (thrown != null) {
        late.addSuppressed(thrown);
      }
      throw late;
    }
    if (thrown != null) {
      throw Failures.rethrow(thrown);
    }
    return result;
  }

  private static Context context() {
    Context context = CONTEXT.get();
    return context == null ? Context.NONE : context;
  }

  private static <T> T within(Context context, Supplier<T> work) {
    Context outer = CONTEXT.get();
    CONTEXT.set(context);
    try {
      return work.get();
    } finally {
      CONTEXT.set(outer);
    }
  }

  private static Deadline earlier(Deadline one, Deadline other) {
    return one.isBefore(other) ? one : other;
  }
}
