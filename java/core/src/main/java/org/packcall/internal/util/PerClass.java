package org.packcall.internal.util;

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * A value that is computed once for each class. A plain ClassValue would hang our values on classes
 * such as String, and so keep this library's class loader alive after a redeployment.
 */
public abstract class PerClass<T> {
  private final Queue<T> forLastingClasses = new ConcurrentLinkedQueue<>();
  private final ClassValue<Object> values =
      new ClassValue<>() {
        @Override
        protected Object computeValue(Class<?> type) {
          T value = compute(type);
          if (value == null || !Loaders.outlivesOurs(type.getClassLoader())) {
            return value;
          }
          forLastingClasses.add(value);
          return new WeakReference<>(value);
        }
      };

  /** Gives null, or anything but a WeakReference. */
  public abstract T compute(Class<?> type);

  @SuppressWarnings("unchecked")
  public final T get(Class<?> type) {
    Object stored = values.get(type);
    Object value = stored instanceof WeakReference<?> weak ? weak.get() : stored;
    Reference.reachabilityFence(this);
    return (T) value;
  }
}
