package org.packcall.internal.core;

import static org.packcall.internal.Access.API;

import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.packcall.ObjectRef;
import org.packcall.PythonException;
import org.packcall.internal.Failures;
import org.packcall.internal.wire.Wire;

/** Turns what Python raised into what Java throws, and keeps an exception's identity both ways. */
public final class Errors {
  private static final String PYTHON = "<python>";
  private static final int REMEMBERED = 256;

  /** Python's exceptions that Java has thrown back, by their id there. */
  private final Map<Long, WeakReference<PythonException>> sentHome = new LinkedHashMap<>();

  synchronized void sentHome(long id, PythonException exception) {
    sentHome.put(id, new WeakReference<>(exception));
    if (sentHome.size() > REMEMBERED) {
      sentHome.remove(sentHome.keySet().iterator().next());
    }
  }

  private synchronized PythonException returning(ObjectRef original) {
    WeakReference<PythonException> known =
        original == null ? null : sentHome.remove(((Remote) API.claim(original).target).id);
    return known == null ? null : known.get();
  }

  /** Reads the chain that errors.cpp wrote: [exception, type, message, frames] a link. */
  public Throwable read(Call reply) {
    if (reply.kind() != Wire.RAISE) {
      return Wire.malformed("not a reply");
    }
    if ((reply.buffer.get(Wire.FLAGS) & Wire.STALE) != 0) {
      return new IllegalStateException(
          "the function has been released; keep it open while it is in use");
    }
    Throwable thrown = null;
    try {
      List<Object> chain = reply.reader.readValue(false).asList();
      for (int i = chain.size() - 1; i >= 0; i--) {
        thrown = link((List<?>) chain.get(i), thrown);
      }
    } catch (RuntimeException broken) {
      return Failures.packed("malformed message: bad exception", broken);
    }
    if (thrown instanceof PythonException python
        && Thread.currentThread().isInterrupted()
        && isCancellation(python.pythonType())) {
      return Failures.interrupted();
    }
    return thrown == null ? Wire.malformed("bad exception") : thrown;
  }

  private static boolean isCancellation(String type) {
    return type.equals("packcall.CallCancelled") || type.endsWith("exceptions.CancelledError");
  }

  private Throwable link(List<?> link, Throwable cause) {
    List<?> flat = (List<?>) link.get(3);
    StackTraceElement[] frames = new StackTraceElement[flat.size() / 3];
    for (int i = 0; i < frames.length; i++) {
      frames[frames.length - 1 - i] =
          new StackTraceElement(
              PYTHON,
              (String) flat.get(3 * i + 1),
              (String) flat.get(3 * i),
              flat.get(3 * i + 2) instanceof Long line ? line.intValue() : 0);
    }
    if (link.get(0) instanceof Throwable own) {
      spliceAtUpcall(own, frames);
      return own;
    }
    ObjectRef original = (ObjectRef) link.get(0);
    PythonException known = returning(original);
    if (known != null) {
      spliceAtUpcall(known, API.addOuterFrames(known, frames));
      return known;
    }
    String type = (String) link.get(1);
    String text = (String) link.get(2);
    PythonException exception = API.pythonException(type, text, frames, original, cause);
    StackTraceElement[] trace = exception.getStackTrace();
    // The first three frames are those of its maker, of this method and of its caller.
    exception.setStackTrace(
        insert(Arrays.copyOfRange(trace, Math.min(3, trace.length), trace.length), 0, frames));
    return exception;
  }

  /** Puts the Python frames that an exception has passed through where they were on the stack. */
  private static void spliceAtUpcall(Throwable thrown, StackTraceElement[] frames) {
    StackTraceElement[] trace = thrown.getStackTrace();
    for (int i = 0; i + 1 < trace.length; i++) {
      if (trace[i].getClassName().equals(Peer.class.getName())
          && trace[i].getMethodName().equals("serve")
          && !trace[i + 1].getClassName().equals(PYTHON)) {
        thrown.setStackTrace(insert(trace, i + 1, frames));
        return;
      }
    }
  }

  private static StackTraceElement[] insert(
      StackTraceElement[] trace, int at, StackTraceElement[] frames) {
    StackTraceElement[] merged = Arrays.copyOf(trace, trace.length + frames.length);
    System.arraycopy(frames, 0, merged, at, frames.length);
    System.arraycopy(trace, at, merged, at + frames.length, trace.length - at);
    return merged;
  }

  static boolean isOurs(StackTraceElement frame) {
    return frame.getClassName().matches("org\\.packcall\\.([A-Z][\\w$]*|internal\\..*)");
  }
}
