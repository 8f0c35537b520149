package org.packcall.internal.embed;

import static org.packcall.internal.Access.API;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.packcall.Function;
import org.packcall.Python;
import org.packcall.TVMValue;
import org.packcall.internal.core.Call;
import org.packcall.internal.core.Counted;
import org.packcall.internal.core.Housekeeper;
import org.packcall.internal.core.Logs;
import org.packcall.internal.core.Message;
import org.packcall.internal.core.OneInterpreter;
import org.packcall.internal.core.Peer;
import org.packcall.internal.core.Pressure;
import org.packcall.internal.core.Relay;
import org.packcall.internal.core.Remote;
import org.packcall.internal.core.Scope;
import org.packcall.internal.core.Transport;
import org.packcall.internal.tensor.Storage;
import org.packcall.internal.tensor.TensorInfo;
import org.packcall.internal.util.Loaders;
import org.packcall.internal.util.Threads;
import org.packcall.internal.wire.Frame;
import org.packcall.internal.wire.Wire;

/** The transport to the interpreter in this process, whichever of the two started the other. */
public final class InProcess extends Peer implements Transport, Relay.Legs, Housekeeper.Chore {
  /** The built-ins that work with JPype, and so belong on the thread that runs Python. */
  private static final Set<String> FOR_JPYPE =
      Set.of("hostJPype", "adoptJPype", "retargetJPype", "offerShelf", "shelve", "unshelve");

  private static final long CLOSE_MILLIS = 2000;
  private static final ReentrantLock STARTING = new ReentrantLock();

  /** How many calls from Python this thread is serving with Python beneath it on the stack. */
  private static final ThreadLocal<int[]> SERVING = new ThreadLocal<>();

  private static volatile InProcess instance;

  private final long peer;
  private final Scope root = new OneInterpreter(this).root;
  private final AtomicBoolean flushing = new AtomicBoolean();
  private final Interrupts interrupts = new Interrupts(root);

  /** How many {@link Python} objects are open. */
  private final AtomicInteger views = new AtomicInteger(1);

  private final ReentrantLock following = new ReentrantLock();
  private boolean held = true;

  /** Views of native code's frames, by their index. */
  private volatile Message[] upcallFrames = new Message[8];

  private InProcess(long peer) {
    super(Pressure.LOCAL);
    this.peer = peer;
  }

  /** A new view of the interpreter, which is started if need be. {@code chosen} may be null. */
  public static Scope open(Path chosen, long timeoutNanos, ClassLoader application) {
    InProcess started = start(chosen);
    JPypeSupport.setApplicationLoader(application);
    started.root.builtin("see_application_classes");
    return new Scope(started, started.root.interpreters, timeoutNanos);
  }

  private static InProcess start(Path chosen) {
    STARTING.lock();
    try {
      if (instance != null) {
        Native.checkSameInterpreter(chosen);
        instance.views.incrementAndGet();
        instance.followViews();
        return instance;
      }
      InProcess started = instance = new InProcess(Native.load(chosen));
      Pressure.LOCAL.returnMemory = () -> started.root.builtin("trim_heap");
      Shutdown.install(started.root);
      Housekeeper.add(started);
      return started;
    } finally {
      STARTING.unlock();
    }
  }

  @Override
  public void exchange(Call call) {
    if (Relay.isNeeded(call)) {
      Relay.exchange(call, this);
    } else {
      depart(call);
      arrive(call, cross(call));
    }
  }

  @Override
  public void settle() {
    root.builtin("identity", 0);
  }

  @Override
  public boolean isAnswering() {
    return !interrupts.isIgnored();
  }

  @Override
  public void depart(Call call) {
    Function function = call.function;
    seal(call, function == null ? 0 : ((Remote) API.claim(function).target).id, call.nextId());
    call.startRunning();
  }

  @Override
  public int cross(Call call) {
    int size = Native.exchange(peer, addressOf(call), call.position, call.buffer.capacity());
    call.stopRunning();
    return size;
  }

  @Override
  public void arrive(Call call, int size) {
    if (size == 0) {
      throw new IllegalStateException("Python has exited");
    }
    open(call, size > 0 ? size : collectSpill(call, -size));
  }

  private static long addressOf(Frame frame) {
    if (frame.buffer != frame.home) {
      return Native.address(frame.buffer);
    }
    return frame.homeAddress != 0
        ? frame.homeAddress
        : (frame.homeAddress = Native.address(frame.home));
  }

  /** See jni_bridge.cpp: the frame holds the address of a heap block, which this frees. */
  private static int collectSpill(Message message, int size) {
    long block = message.buffer.getLong(0);
    long target = 0;
    try {
      message.position = 0;
      message.reserve(size);
      target = addressOf(message);
    } finally {
      Native.unspill(block, target, target == 0 ? 0 : size);
    }
    return size;
  }

  /** Answers a call from Python, and returns the length of the reply as exchange does. */
  static int serve(int index, int size) {
    InProcess self = instance;
    Message message = self.upcallFrames[index];
    try {
      int length = size > 0 ? size : collectSpill(message, -size);
      Relay relay = Relay.current();
      if (relay == null) {
        self.serveHere(message, length);
      } else {
        self.serveFor(relay, message, length);
      }
      if (message.buffer == message.home) {
        return message.position;
      }
      long block = Native.spill(addressOf(message), message.position);
      message.home.putLong(0, block);
      return block == 0 ? 0 : -message.position;
    } finally {
      message.shrink();
    }
  }

  private void serveHere(Message message, int size) {
    int[] depth = SERVING.get();
    if (depth == null) {
      SERVING.set(depth = new int[1]);
    }
    depth[0]++;
    try {
      serve(message, size);
    } finally {
      depth[0]--;
    }
  }

  @Override
  public Relay.Legs apart() {
    int[] depth = SERVING.get();
    return depth == null || depth[0] == 0 ? this : new ContextLoan(this, root);
  }

  private void serveFor(Relay relay, Message message, int size) {
    Runnable serve = () -> serve(message, size);
    long target = message.buffer.getLong(Wire.TARGET);
    if (target == 0 && FOR_JPYPE.contains(builtinName(message, size))) {
      Relay.runHere(serve);
    } else if (!relay.callBack(serve)) {
      if (exports.get(target) instanceof Logs) {
        Relay.runHere(serve);
      } else {
        serve.run(); // which admit refuses
      }
    }
  }

  private static String builtinName(Message message, int size) {
    message.position = Wire.HEADER_BYTES;
    message.limit = size;
    return message.getByte() == Wire.LATIN1
        ? new String(message.getBytes(message.getCount()), StandardCharsets.ISO_8859_1)
        : "";
  }

  @Override
  protected void admit(Message call) {
    if (Relay.current() != null) {
      throw callerHasLeft();
    }
  }

  static void addFrame(int index, long address) {
    instance.addUpcallFrame(index, address);
  }

  private synchronized void addUpcallFrame(int index, long address) {
    Message[] frames =
        index < upcallFrames.length ? upcallFrames : Arrays.copyOf(upcallFrames, 2 * index);
    frames[index] = new Message(Native.view(address, Wire.FRAME_BYTES));
    upcallFrames = frames;
  }

  @Override
  public boolean tick() {
    // Releases wait for the next call; this is for when none comes.
    if ((hasReleases() || Native.hasReleases(peer)) && flushing.compareAndSet(false, true)) {
      try {
        Threads.background(this::flushReleases);
      } catch (VirtualMachineError noThread) {
        flushing.set(false);
      }
    }
    return interrupts.look();
  }

  private void flushReleases() {
    try {
      Call.releasing(root).finishValue();
    } catch (IllegalStateException exited) {
      Housekeeper.remove(this);
    } finally {
      flushing.set(false);
    }
  }

  @Override
  public Scope callbackScope() {
    return root;
  }

  @Override
  public Object callBuiltin(String name, TVMValue[] args, Scope scope) throws Exception {
    Object answer = EmbeddedBuiltins.call(this, name, args);
    return answer != EmbeddedBuiltins.UNKNOWN ? answer : super.callBuiltin(name, args, scope);
  }

  @Override
  protected ClassLoader applicationLoader() {
    return JPypeSupport.applicationLoader();
  }

  @Override
  public Remote resolve(Counted handle) {
    if (handle instanceof Remote remote && remote.peer == this) {
      return remote;
    }
    throw new IllegalArgumentException(
        "a tensor on a worker's GPU cannot be given to another process");
  }

  @Override
  public Placement place(Storage memory, TensorInfo info, Message message) {
    if (info.byteCount() > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "a pool's tensor of over 2 GiB cannot be shared with the in-process interpreter;"
              + " copy it to one from that interpreter's empty()");
    }
    if (memory.knownAddress == 0) {
      memory.knownAddress = Native.address(memory.window(0, (int) info.byteCount()));
    }
    memory.retain();
    return new Placement(memory, "", memory.knownAddress);
  }

  @Override
  public Storage borrow(Remote keeper, String file, long address, TensorInfo info) {
    return new PythonMemory(keeper, address);
  }

  @Override
  public void close(Scope scope) {
    scope.close();
    views.decrementAndGet();
    Threads.runWithin(
        CLOSE_MILLIS,
        () -> {
          root.builtin("close", scope.id);
          followViews();
        });
  }

  /** With no Python open, nothing of ours keeps an application that holds the jar loaded. */
  private void followViews() {
    if (!Loaders.CAN_UNLOAD) {
      return;
    }
    following.lock();
    try {
      boolean wanted = views.get() > 0;
      if (wanted != held) {
        root.builtin("hold_java", wanted);
        held = wanted;
        if (wanted) {
          Housekeeper.add(this);
        } else {
          Housekeeper.remove(this);
        }
      }
    } finally {
      following.unlock();
    }
  }
}
