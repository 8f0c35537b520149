package org.packcall;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/** The transport to a pool of worker processes: it finds each call a worker, and makes it there. */
final class WorkerPool implements Transport {
  private static final long MEASURE_EVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  final Installation installation;
  final PoolOptions options;
  final Scope scope;
  final SharedFiles files;
  final Roster roster;
  final SetupLog setupLog;
  final Supervisor supervisor;

  private final PoolSetup setup;
  private final Executor asyncCalls;
  private final Thread exitHook = Threads.daemon("packcall-pool-exit", this::onExit);
  private final LongAdder calls = new LongAdder();
  private final LongAdder timeouts = new LongAdder();

  private WorkerPool(Installation installation, PoolOptions options) {
    this.installation = installation;
    this.options = options;
    scope = new Scope(this, options.timeoutNanos());
    files = new SharedFiles();
    roster = new Roster(options);
    setupLog = new SetupLog(options.startTimeoutNanos());
    supervisor = new Supervisor(this);
    setup = new PoolSetup(this);
    // More than can run and wait, so that it is the queue that times them and refuses them.
    long lanes = (long) options.workers() * options.callsPerWorker() + options.maxQueue() + 256;
    asyncCalls = new Threads.Lanes((int) Math.min(lanes, Integer.MAX_VALUE));
  }

  /** Returns the pool's one scope, once its workers are up. */
  static Scope start(Installation installation, PoolOptions options) {
    WorkerPool pool = new WorkerPool(installation, options);
    try {
      pool.supervisor.startAll();
    } catch (Throwable failure) {
      pool.close(pool.scope);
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
      files.close();
    }
  }

  @Override
  public void exchange(Call call) {
    Worker pinned =
        Pinning.of(this, call.function == null ? null : call.function.claim.target, call.outgoing);
    Deadline deadline = Deadline.after(call.timeoutNanos);
    Conversation enclosing = Conversation.find(this, pinned);
    int end = call.position;
    // A reply that is cut short has overwritten the call.
    ByteBuffer copy =
        call.retries == 0 ? null : ByteBuffer.allocate(end).put(0, call.buffer, 0, end);
    int retries = call.retries;
    int detours = 2 * options.workers() + 2;
    boolean movable = pinned == null && enclosing == null;
    while (true) {
      if (Thread.currentThread().isInterrupted()) {
        throw Errors.interrupted();
      }
      Roster.Slot slot = enclosing == null ? acquire(pinned, call.counted, deadline) : null;
      Worker worker = slot == null ? enclosing.worker : slot.worker();
      try (Conversation conversation =
          slot == null ? enclosing.nested() : new Conversation(worker, slot.channel())) {
        if (setupLog.isAhead(worker)) {
          long start = System.nanoTime();
          catchUpForCall(worker, slot != null, movable);
          deadline = deadline.postponed(System.nanoTime() - start);
        }
        conversation.endBy(deadline);
        converse(conversation, call);
        return;
      } catch (Conversation.NotTaken notTaken) {
        if (!movable || (worker.isGone() && --detours < 0)) {
          throw pinned == null ? worker.process.obituary("") : Pinning.gone(pinned);
        }
      } catch (WorkerDiedException died) {
        if (!movable || --retries < 0) {
          throw died;
        }
        call.buffer.put(0, copy, 0, end);
        call.incoming.stream()
            .map(handle -> handle.held)
            .filter(Objects::nonNull)
            .forEach(Counted::release);
        call.incoming.clear();
      } finally {
        if (slot != null) {
          release(slot);
        }
      }
      call.position = end;
    }
  }

  private Roster.Slot acquire(Worker pinned, boolean counted, Deadline deadline) {
    Roster.Slot slot = roster.acquire(pinned, counted, deadline);
    if (slot == null) {
      throw timedOut(deadline, "it never started, as no worker was free");
    }
    if (slot.worker().retired) {
      supervisor.replenish();
    }
    return slot;
  }

  void release(Roster.Slot slot) {
    roster.release(slot);
    if (slot.worker().retired) {
      supervisor.stopFinished();
    }
  }

  /** A worker that cannot run a step takes no more calls, but those that no other can. */
  private void catchUpForCall(Worker worker, boolean waitForOthers, boolean movable) {
    while (true) {
      long before = worker.lastStep;
      try {
        setupLog.catchUp(worker, waitForOthers);
        return;
      } catch (Exception
          | AssertionError failure) { // a callback's checked exception arrives as it is
        if (worker.lastStep != before && !worker.isGone()) {
          supervisor.reject(worker, failure);
        }
        if (Thread.currentThread().isInterrupted()) {
          throw Errors.interrupted();
        }
        if (movable || worker.isGone()) {
          throw new Conversation.NotTaken();
        }
      }
    }
  }

  /** Brings up to date a worker that no call is waiting for. */
  void catchUp(Roster.Slot slot) {
    try (Conversation conversation = new Conversation(slot.worker(), slot.channel())) {
      setupLog.catchUp(conversation.worker, true);
    } catch (Conversation.NotTaken gone) {
      throw slot.worker().process.obituary("");
    }
  }

  private void converse(Conversation conversation, Call call) {
    Worker worker = conversation.worker;
    if (!worker.used) {
      worker.used = true;
    }
    if (call.counted) {
      calls.increment();
    }
    try {
      conversation.exchange(call);
    } catch (Conversation.NotTaken notTaken) {
      calls.add(call.counted ? -1 : 0);
      throw notTaken;
    }
    if (call.counted) {
      supervisor.noteAnswer();
      recycleIfLarge(worker);
    }
  }

  private void recycleIfLarge(Worker worker) {
    if (options.recycleAfterBytes() == 0
        || System.nanoTime() - worker.measuredAt < MEASURE_EVERY_NANOS) {
      return;
    }
    worker.measuredAt = System.nanoTime();
    if (Pressure.residentBytes(worker.process.pid()) > options.recycleAfterBytes()) {
      roster.retire(worker);
      supervisor.replenish();
    }
  }

  CallTimeoutException timedOut(Deadline deadline, String outcome) {
    timeouts.increment();
    return new CallTimeoutException(deadline.timeoutNanos(), true, outcome);
  }

  @Override
  public boolean needsHelperThread(Call call) {
    return false;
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
    if (earlier.claim != null && later.claim != null) {
      setupLog.succeed(earlier.claim.target, later.claim.target);
    }
  }

  @Override
  public List<Object> askEach(Scope owner, Function function, Object argument) {
    List<Object> answers = new ArrayList<>();
    for (Worker worker : roster.active()) {
      // On the control channel, which a busy worker answers too.
      try (TVMValue answer = worker.control("call", function, argument)) {
        answers.add(answer == null ? null : answer.plain());
      }
    }
    return answers;
  }

  @Override
  public NDArray empty(Scope owner, long[] shape, TVMType type) {
    owner.checkOpen();
    SharedTensor memory = new SharedTensor(files, TensorInfo.checkedBytes(shape, type));
    return new NDArray(
        owner, memory, new TensorInfo(type, shape.clone(), Device.cpu(), false), true);
  }

  @Override
  public Scope callbackScope() {
    return scope;
  }

  @Override
  public List<String> pythonHandleSites(Scope owner) {
    List<String> sites = new ArrayList<>();
    List<Roster.Slot> slots = roster.acquireIdle();
    try {
      for (Roster.Slot slot : slots) {
        TVMValue found = slot.worker().control("live_handle_sites");
        if (found != null) {
          found.asList().forEach(site -> sites.add((String) site));
        }
      }
    } finally {
      slots.forEach(this::release);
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
    return supervisor.health(calls.sum(), timeouts.sum());
  }

  @Override
  public void close(Scope owner) {
    supervisor.close();
    Housekeeper.remove(supervisor);
    owner.close();
    setupLog.clear();
    files.close();
    try {
      Runtime.getRuntime().removeShutdownHook(exitHook);
    } catch (IllegalStateException exiting) {
      // This is being called from a hook.
    }
  }
}
