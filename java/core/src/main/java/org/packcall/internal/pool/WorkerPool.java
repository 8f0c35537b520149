package org.packcall.internal.pool;

import static org.packcall.internal.Access.API;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.packcall.Device;
import org.packcall.Function;
import org.packcall.Health;
import org.packcall.NDArray;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.carrier.Launcher;
import org.packcall.internal.core.Housekeeper;
import org.packcall.internal.core.Interpreters;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.SetupStep;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Lanes;
import org.packcall.internal.util.Threads;

/** A pool of worker processes, and the parts that it is made of. */
public final class WorkerPool implements Interpreters {
  /** How long a question on a control link is waited for. */
  private static final long ASK_MILLIS = 1000;

  final Launcher launcher;
  final PoolOptions options;
  final Scope scope;

  final Roster<Worker> roster;
  final SetupLog setupLog;
  final Supervisor supervisor;
  final Dispatcher dispatcher;

  private final PoolSetup setup;
  private final Lanes asyncCalls;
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
    asyncCalls = new Lanes((int) Math.min(lanes, Integer.MAX_VALUE));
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
  public Lanes lanes() {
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
  public Object askEach(Scope owner, Function function, Object argument, Function combine) {
    Map<Worker, Object> answers = ask(roster.active(), false, "call", function, argument);
    List<Worker> prompt = answers.isEmpty() ? roster.active() : List.copyOf(answers.keySet());
    for (Object combined :
        ask(prompt, true, "call", combine, List.copyOf(answers.values())).values()) {
      return combined;
    }
    owner.checkOpen();
    throw Failures.timedOut(
        TimeUnit.MILLISECONDS.toNanos(2 * ASK_MILLIS), true, "no worker answered; try again");
  }

  /** Asks on the control links, which a busy worker answers too, unless it is stuck. */
  private Map<Worker, Object> ask(
      List<Worker> workers, boolean oneWillDo, String builtin, Object... args) {
    Map<Worker, Object> answers = new ConcurrentHashMap<>();
    CountDownLatch asking = new CountDownLatch(workers.size());
    for (Worker worker : workers) {
      Threads.background(
          () -> {
            try (TVMValue answer = worker.controlWithin(ASK_MILLIS, builtin, args)) {
              if (answer != null && !answer.isNull()) {
                answers.put(worker, API.plain(answer));
              }
            } finally {
              do {
                asking.countDown();
              } while (oneWillDo && !answers.isEmpty() && asking.getCount() > 0);
            }
          });
    }
    Threads.await(asking, ASK_MILLIS);
    return Map.copyOf(answers);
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
    for (Object found : ask(roster.active(), false, "live_handle_sites").values()) {
      ((List<?>) found).forEach(site -> sites.add((String) site));
    }
    return sites;
  }

  @Override
  public void reload() {
    scope.checkOpen();
    supervisor.startAll();
  }

  @Override
  public Health health(Scope owner) {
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
