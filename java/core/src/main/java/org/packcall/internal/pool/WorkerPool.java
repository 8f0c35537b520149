package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.packcall.Device;
import org.packcall.Function;
import org.packcall.Health;
import org.packcall.NDArray;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.core.Housekeeper;
import org.packcall.internal.core.Interpreters;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.SetupStep;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Threads;

/** A pool of worker processes, and the parts that it is made of. */
public final class WorkerPool implements Interpreters {

  final Launcher launcher;
  final PoolOptions options;
  final Scope scope;

  final Roster<Worker> roster;
  final SetupLog setupLog;
  final Supervisor supervisor;
  final Dispatcher dispatcher;

  private final PoolSetup setup;
  private final Executor asyncCalls;
  private final Thread exitHook = Threads.daemon("packcall-pool-exit", this::onExit);

  private WorkerPool(Launcher launcher, PoolOptions options) {
    this.launcher = launcher;
    this.options = options;
    roster = new Roster<>(options);
    setupLog = new SetupLog(options.startTimeoutNanos());
    supervisor = new Supervisor(this);
    dispatcher = new Dispatcher(this);
    setup = new PoolSetup(this);
    scope = new Scope(dispatcher, this, options.timeoutNanos());
    // More than can run and wait, so that it is the queue that times them and refuses them.
    long lanes = (long) options.workers() * options.callsPerWorker() + options.maxQueue() + 256;
    asyncCalls = new Threads.Lanes((int) Math.min(lanes, Integer.MAX_VALUE));
  }

  /** Returns the pool's one scope, once its workers are up. */
  public static Scope start(Launcher launcher, PoolOptions options) {
    WorkerPool pool = new WorkerPool(launcher, options);
    try {
      pool.supervisor.startAll();
    } catch (Throwable failure) {
      pool.close();
      throw failure;
    }
    Housekeeper.add(pool.supervisor);
    try {
      Runtime.getRuntime().addShutdownHook(pool.exitHook);
    } catch (IllegalStateException exiting) {
      // The workers clean up by themselves.
    }
    return pool.scope;
  }

  /** Other hooks may still call Python, so workers are left to clean up when the JVM has gone. */
  private void onExit() {
    if (!supervisor.hasProcesses()) {
      launcher.close();
    }
  }

  @Override
  public Executor executor() {
    return asyncCalls;
  }

  @Override
  public TVMValue setUp(Scope owner, SetupStep step) {
    return setup.setUp(owner, step);
  }

  @Override
  public TVMValue shared(Scope owner, boolean eager, String builtin, Object... args) {
    return setup.shared(owner, eager, builtin, args);
  }

  @Override
  public void succeed(TVMValue earlier, TVMValue later) {
    if (API.claim(earlier) != null && API.claim(later) != null) {
      setupLog.succeed(API.claim(earlier).target, API.claim(later).target);
    }
  }

  @Override
  public List<Object> askEach(Scope owner, Function function, Object argument) {
    List<Object> answers = new ArrayList<>();
    for (Worker worker : roster.active()) {
      // On the control link, which a busy worker answers too.
      try (TVMValue answer = worker.control("call", function, argument)) {
        answers.add(answer == null ? null : API.plain(answer));
      }
    }
    return answers;
  }

  @Override
  public NDArray empty(Scope owner, long[] shape, TVMType type) {
    owner.checkOpen();
    Storage memory = launcher.allocate(TensorInfo.checkedBytes(shape, type));
    return API.tensor(
        owner, memory, new TensorInfo(type, shape.clone(), Device.cpu(), false), true);
  }

  @Override
  public Scope callbackScope() {
    return scope;
  }

  @Override
  public List<String> pythonHandleSites() {
    List<String> sites = new ArrayList<>();
    List<Roster.Slot<Worker>> slots = roster.acquireIdle();
    try {
      for (Roster.Slot<Worker> slot : slots) {
        TVMValue found = slot.worker().control("live_handle_sites");
        if (found != null) {
          found.asList().forEach(site -> sites.add((String) site));
        }
      }
    } finally {
      slots.forEach(dispatcher::release);
    }
    return sites;
  }

  @Override
  public void reload() {
    scope.checkOpen();
    supervisor.startAll();
  }

  @Override
  public Health health() {
    return supervisor.health(dispatcher.calls.sum(), dispatcher.timeouts.sum());
  }

  void close() {
    supervisor.close();
    Housekeeper.remove(supervisor);
    scope.close();
    setupLog.clear();
    launcher.close();
    try {
      Runtime.getRuntime().removeShutdownHook(exitHook);
    } catch (IllegalStateException exiting) {
      // This is being called from a hook.
    }
  }
}
