package org.packcall.internal.gateway;

import static org.packcall.internal.Access.API;

import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.packcall.Device;
import org.packcall.NDArray;
import org.packcall.TVMType;
import org.packcall.TVMValue;
import org.packcall.internal.Failures;
import org.packcall.internal.bind.Members;
import org.packcall.internal.carrier.Conversation;
import org.packcall.internal.carrier.Endpoint;
import org.packcall.internal.carrier.Link;
import org.packcall.internal.carrier.LinkedPeer;
import org.packcall.internal.convert.ValueWriter;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.OneInterpreter;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.Transport;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Deadline;
import org.packcall.internal.util.Threads;

/**
 * A Python process that has connected, and the transport to it. It is not Java's to kill, so a call
 * that goes wrong costs only its link. Python opens more links as calls need them.
 */
public final class Client extends LinkedPeer implements Transport {
  private static final int MAX_LINKS = 1024;

  /** Under the second after which Python kills a spawned JVM whose call has not stopped. */
  private static final long GRACE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private static final long CLOSE_MILLIS = 2000;

  // For a client that may not load classes. Values take several times their size on the heap.
  private static final long MAX_MESSAGE_BYTES = Runtime.getRuntime().maxMemory() / 32;
  private static final long MAX_SHARED_BYTES = 1 << 30;

  private final Listener listener;
  private final Scope root;

  Client(Listener listener, Endpoint endpoint) {
    super(
        listener,
        endpoint,
        new Pressure() {
          @Override
          public long residentBytes() {
            return 0; // only its tensors count: its other memory is no reason to pause a service
          }
        });
    this.listener = listener;
    root =
        new OneInterpreter(this) {
          @Override
          public NDArray empty(Scope scope, long[] shape, TVMType type) {
            Storage memory = listener.files.allocate(TensorInfo.checkedBytes(shape, type));
            return API.tensor(
                scope, memory, new TensorInfo(type, shape, Device.cpu(), false), true);
          }
        }.root;
  }

  void start() {
    listen(
        link -> {
          if (control == null) {
            control = link;
          } else {
            extraLinks.add(link);
          }
        });
  }

  /** A new view of this Python. */
  Scope open(long timeoutNanos) {
    root.checkOpen();
    return new Scope(this, root.interpreters, timeoutNanos);
  }

  @Override
  protected void adopt(Link link, Consumer<Link> use) {
    if (links.size() < MAX_LINKS || listener.allowsClasses) {
      super.adopt(link, use);
    } else {
      link.close();
    }
  }

  @Override
  public void exchange(Call call) {
    if (Thread.currentThread().isInterrupted()) {
      throw Failures.interrupted();
    }
    noteUse();
    try {
      route(call, call.timeoutNanos == 0 ? Deadline.after(listener.timeoutNanos) : call.deadline());
    } catch (Conversation.NotTaken notTaken) {
      throw obituary();
    }
    checkSize(call);
  }

  private void route(Call call, Deadline deadline) {
    Conversation enclosing = Conversation.with(this);
    if (enclosing == null || enclosing.isOutOfStep()) {
      extraLinks.exchange(call, deadline, null);
    } else if (call.timeoutNanos != 0 && enclosing.isPythons()) {
      // If it were nested, leaving it while native code is stuck would end Python's own call too.
      try (TVMValue loan = root.builtin("lend_context")) {
        extraLinks.exchange(call, deadline, loan);
        root.builtin("call_method", loan, "settle");
      }
    } else {
      converse(enclosing.nested(), call, deadline);
    }
  }

  private static void converse(Conversation nested, Call call, Deadline deadline) {
    try {
      nested.endBy(deadline);
      nested.exchange(call);
    } finally {
      nested.innermost[0] = nested.outer;
    }
  }

  @Override
  protected void admit(Message call) {
    super.admit(call);
    checkSize(call);
  }

  private void checkSize(Message message) {
    if (message.limit > MAX_MESSAGE_BYTES && !listener.allowsClasses) {
      throw new IllegalArgumentException(
          "the values of one call are limited to "
              + MAX_MESSAGE_BYTES
              + " bytes, a 32nd of the service's heap; send less at a time, or a numpy array");
    }
  }

  @Override
  public Object callBuiltin(String name, TVMValue[] args, Scope scope) throws Exception {
    Offers offers = listener.offers;
    switch (name) {
      case "lookup":
        return offers.find(args[1].asString(), this);
      case "register":
        return offers.add(args[1].asString(), args[2].asFunction(), this, args[3].asBoolean());
      case "remove":
        return offers.remove(args[1].asString(), this);
      case "names":
        return offers.names(this);
      case "exported":
        Object object = offers.exported(args[1].asString());
        return object == null ? offers.exportedNames() : new ValueWriter.AsObject(object);
      default:
        if (!listener.allowsClasses) {
          return callWithinReach(name, args, scope);
        }
        Object result = super.callBuiltin(name, args, scope);
        return result == null && name.equals("class") ? classOfAnyThread(args[1]) : result;
    }
  }

  /** An agent starts before an application that loads its own classes, as Spring Boot does. */
  private static Object classOfAnyThread(TVMValue name) {
    Stream<Thread> threads = Thread.getAllStackTraces().keySet().stream();
    return Members.staticsOf(name, threads.map(Thread::getContextClassLoader).distinct());
  }

  private Object callWithinReach(String name, TVMValue[] args, Scope scope) throws Exception {
    if (name.equals("interrupt") || name.equals("cancel")) {
      return null; // one would close the service's FileChannels, and the other end others' waits
    }
    Reach.check(name, args);
    if (name.equals("allocate") && args[1].asLong() > MAX_SHARED_BYTES - tensors.heldBytes()) {
      throw new IllegalArgumentException(
          "a client's tensors are limited to 1 GiB in all; send smaller ones");
    }
    return super.callBuiltin(name, args, scope);
  }

  @Override
  public long mostBytesToCopy() {
    return listener.allowsClasses ? super.mostBytesToCopy() : 4 * MAX_MESSAGE_BYTES;
  }

  @Override
  protected ClassLoader applicationLoader() {
    return listener.application != null ? listener.application : super.applicationLoader();
  }

  @Override
  public Scope callbackScope() {
    return root;
  }

  @Override
  public Remote resolve(Counted handle) {
    if (handle instanceof Remote remote && remote.peer == this) {
      return remote;
    }
    throw new IllegalArgumentException("a tensor on a GPU cannot be given to another process");
  }

  @Override
  public boolean isAnswering() {
    return !isGone();
  }

  @Override
  public void close(Scope scope) {
    scope.close();
    Threads.runWithin(CLOSE_MILLIS, () -> root.builtin("close", scope.id));
  }

  void dismiss() {
    dropAll();
    listener.offers.forget(this);
    Scope.allOpen().filter(scope -> scope.transport == this).forEach(Scope::close);
  }

  @Override
  public boolean isGone() {
    return disconnected;
  }

  @Override
  protected boolean hasEnded() {
    return disconnected;
  }

  @Override
  public void killIfBroken() {
    if (brokenBy != null) {
      brokenBy = null;
      afterLoss(brokenLink);
    }
  }

  @Override
  protected void giveUp(Link link, String because) {
    afterLoss(link);
  }

  @Override
  protected void afterLoss(Link link) {
    if (link != null) {
      link.close();
      links.remove(link);
    }
    if (disconnected) {
      exports.clear(); // the lost call may have added to it since
    }
  }

  @Override
  protected RuntimeException obituary() {
    return Failures.packed("the connection to the Python process has ended, and the call with it");
  }

  @Override
  protected long graceNanos() {
    return GRACE_NANOS;
  }

  @Override
  protected boolean outwaitsLateCalls() {
    return true;
  }

  @Override
  protected RuntimeException timedOut(Deadline deadline, Fate fate) {
    return Failures.timedOut(
        deadline.timeoutNanos(),
        fate == Fate.STOPPED,
        fate == Fate.STOPPED
            ? "the Python code has stopped"
            : "it has been cancelled, and runs on until Python notices");
  }
}
