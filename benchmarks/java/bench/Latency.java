package bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongBinaryOperator;

/** Times each call of one caller, which may pause between them, while others call back to back. */
final class Latency {
  private static final String VIRTUAL = ", on a virtual thread";
  private static final int MOST_CALLS = 1 << 20;

  private final String form;
  private final long pauseNanos;
  private final long nanos;
  private volatile boolean over;

  Latency(String form, int pauseMicros, long millis) {
    this.form = form;
    pauseNanos = pauseMicros * 1000L;
    nanos = millis * 1_000_000;
  }

  /** The calls' nanoseconds, sorted. */
  long[] measure(int busyCallers) throws Exception {
    CountDownLatch calling = new CountDownLatch(busyCallers);
    List<FutureTask<?>> busy = new ArrayList<>();
    while (busy.size() < busyCallers) {
      busy.add(start(() -> callBackToBack(calling), false));
    }
    calling.await();
    long[] times = start(this::timeCalls, form.endsWith(VIRTUAL)).get();
    over = true;
    for (FutureTask<?> each : busy) {
      each.get();
    }
    Arrays.sort(times);
    return times;
  }

  private static <T> FutureTask<T> start(Callable<T> work, boolean isVirtual) throws Exception {
    FutureTask<T> task = new FutureTask<>(work);
    if (isVirtual) {
      var threads = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
      ((Executor) threads).execute(task);
    } else {
      new Thread(task).start();
    }
    return task;
  }

  private Object callBackToBack(CountDownLatch calling) throws Exception {
    try (Bridge bridge = Bridge.open()) {
      LongBinaryOperator add = bridge.add(form);
      for (add.applyAsLong(1000, 2000), calling.countDown(); !over; ) {
        add.applyAsLong(1000, 2000);
      }
      return null;
    } finally {
      calling.countDown();
    }
  }

  private long[] timeCalls() throws Exception {
    try (Bridge bridge = Bridge.open()) {
      LongBinaryOperator add = bridge.add(form.replace(VIRTUAL, ""));
      add.applyAsLong(1000, 2000); // it may connect
      long[] times = new long[MOST_CALLS];
      int count = 0;
      for (long end = System.nanoTime() + nanos; count < MOST_CALLS; ) {
        if (pauseNanos != 0) {
          LockSupport.parkNanos(pauseNanos);
        }
        long start = System.nanoTime();
        long sum = add.applyAsLong(1000, 2000);
        long now = System.nanoTime();
        times[count++] = now - start;
        if (sum != 3000) {
          Work.requireEqual(3000L, sum);
        }
        if (now - end > 0) {
          break;
        }
      }
      return Arrays.copyOf(times, count);
    }
  }
}
