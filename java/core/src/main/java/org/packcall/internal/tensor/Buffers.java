package org.packcall.internal.tensor;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.function.ToLongFunction;
import org.packcall.internal.util.Threads;

/** What the JDK tells of a direct buffer, by means that differ between its versions. */
final class Buffers {
  private static final boolean HAS_SEGMENTS = Runtime.version().feature() >= 22;
  private static final String SEGMENT = "java.lang.foreign.MemorySegment";

  private interface Lookup {
    Object of(ByteBuffer buffer) throws ReflectiveOperationException;
  }

  /** Set up when first needed, which is only with workers. */
  private static final class Addresses {
    static final ToLongFunction<ByteBuffer> READER = find();

    private static ToLongFunction<ByteBuffer> find() {
      try {
        Lookup lookup = HAS_SEGMENTS ? ofSegment("address") : ofUnsafe();
        return buffer -> {
          try {
            return (Long) lookup.of(buffer);
          } catch (ReflectiveOperationException refused) {
            return 0;
          }
        };
      } catch (ReflectiveOperationException | RuntimeException missing) {
        Threads.log(
            System.Logger.Level.WARNING,
            "two NDArrays that wrap one buffer will be two arrays in a worker; add the module"
                + " jdk.unsupported to this runtime",
            missing);
        return buffer -> 0;
      }
    }
  }

  private Buffers() {}

  /** 0 if this runtime does not tell. */
  static long address(ByteBuffer direct) {
    return Addresses.READER.applyAsLong(direct);
  }

  /** Whether it came from an Arena that has been closed. */
  static boolean isClosed(ByteBuffer direct) {
    try {
      if (direct.capacity() > 0) {
        direct.get(0);
      }
      return false;
    } catch (RuntimeException closedOrConfinedToAnotherThread) {
      try {
        Object scope = ofSegment("scope").of(direct);
        return !(Boolean) Class.forName(SEGMENT + "$Scope").getMethod("isAlive").invoke(scope);
      } catch (ReflectiveOperationException beforeJava21) {
        return String.valueOf(closedOrConfinedToAnotherThread.getMessage()).contains("closed");
      }
    }
  }

  private static Lookup ofSegment(String property) throws ReflectiveOperationException {
    Class<?> segments = Class.forName(SEGMENT);
    Method ofBuffer = segments.getMethod("ofBuffer", Buffer.class);
    Method getter = segments.getMethod(property);
    return buffer -> getter.invoke(ofBuffer.invoke(null, buffer));
  }

  private static Lookup ofUnsafe() throws ReflectiveOperationException {
    Class<?> type = Class.forName("sun.misc.Unsafe");
    Field instance = type.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    Object unsafe = instance.get(null);
    Field address = Buffer.class.getDeclaredField("address");
    Object offset = type.getMethod("objectFieldOffset", Field.class).invoke(unsafe, address);
    Method getLong = type.getMethod("getLong", Object.class, long.class);
    return buffer -> getLong.invoke(unsafe, buffer, offset);
  }
}
