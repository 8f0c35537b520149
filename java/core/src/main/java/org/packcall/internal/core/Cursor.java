package org.packcall.internal.core;

import static org.packcall.internal.Access.API;

import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.packcall.Function;
import org.packcall.ObjectRef;
import org.packcall.TVMValue;
import org.packcall.WorkerDiedException;
import org.packcall.internal.convert.Coercion;
import org.packcall.internal.convert.Coercions;
import org.packcall.internal.convert.Descriptions;
import org.packcall.internal.convert.JavaType;
import org.packcall.internal.convert.PlainValues;
import org.packcall.internal.util.Threads;

/** Pulls the items of a Python iterable one at a time, for a Stream. */
public final class Cursor extends Spliterators.AbstractSpliterator<Object> {
  private final Scope scope;
  private final Function handle;
  private final Coercion step;
  private final long timeoutNanos;
  private boolean advancing;
  private boolean closed;

  private Cursor(TVMValue cursor, Coercion item, long timeoutNanos, boolean owned) {
    super(Long.MAX_VALUE, ORDERED);
    this.scope = API.claim(cursor).scope;
    this.handle = (Function) API.duplicate(cursor, owned);
    ((Remote) API.claim(cursor).target).holdAsStream();
    this.step = Coercions.oneOrListOf(item);
    this.timeoutNanos = timeoutNanos;
  }

  /**
   * The stream has a handle of its own, so {@code source} may be released. It is {@code owned} if
   * the user can close it, which an Iterator's cannot.
   */
  public static Stream<Object> over(
      Object source, JavaType type, Coercion item, long timeoutNanos, boolean owned) {
    if (source instanceof ObjectRef iterable) {
      try (TVMValue opened = API.claim(iterable).scope.builtin("cursor", iterable)) {
        if (!(opened instanceof Function)) { // a frame, which has come whole
          @SuppressWarnings("unchecked")
          List<Object> rows =
              (List<Object>)
                  API.convert(opened, Coercions.of(new JavaType(List.class, List.of(type))));
          return rows.stream();
        }
        Cursor cursor = new Cursor(opened, item, timeoutNanos, owned);
        return StreamSupport.stream(cursor, false).onClose(cursor::close);
      }
    }
    Stream<?> items;
    if (source instanceof Stream<?> stream) {
      items = stream;
    } else if (source instanceof Iterator<?> iterator) {
      items = StreamSupport.stream(Spliterators.spliteratorUnknownSize(iterator, ORDERED), false);
    } else if (source instanceof Collection<?> collection) {
      items = collection.stream();
    } else {
      throw Descriptions.expected("a generator or another iterable", source);
    }
    return items.map(value -> item.convert(PlainValues.unwrap(value)));
  }

  @Override
  public boolean tryAdvance(Consumer<? super Object> action) {
    synchronized (this) {
      if (closed) {
        return false;
      }
      advancing = true;
    }
    List<?> next = null;
    try {
      Helper.keep();
      next = (List<?>) Call.step(handle, timeoutNanos).finish(step);
    } finally {
      boolean ends;
      synchronized (this) {
        advancing = false;
        ends = closed |= next == null || next.isEmpty();
      }
      if (ends) {
        finish(next != null && !next.isEmpty());
      }
    }
    next.forEach(action);
    return !next.isEmpty();
  }

  /** A running generator cannot be closed, so a thread that is advancing it does that after. */
  private void close() {
    synchronized (this) {
      boolean leftToOthers = closed || advancing;
      closed = true;
      if (leftToOthers) {
        return;
      }
    }
    finish(true);
  }

  private void finish(boolean suspended) {
    boolean interrupted = suspended && Thread.interrupted(); // it is why many a stream is closed
    try {
      if (suspended && !scope.isClosed()) {
        Call.step(handle, timeoutNanos).put(true).finishValue();
      }
    } catch (WorkerDiedException gone) {
      Threads.log(System.Logger.Level.DEBUG, "a generator died with its worker", gone);
    } finally {
      handle.release();
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
