package org.packcall.internal.util;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import org.packcall.internal.Failures;

/**
 * What a JDK can do with direct buffers beyond their own API: by memory segments from Java 22 on,
 * and before that by Unsafe.
 */
public final class Buffers {
  private static final int ALIGNMENT = 64;
  private static final String SEGMENT = "java.lang.foreign.MemorySegment";

  /** Memory outside the heap that does not wait for the collector. */
  public abstract static class Region {
    /** Over all of it. Nothing that is derived from this or from a root may outlive the region. */
    public final ByteBuffer buffer;

    private Region(ByteBuffer buffer) {
      this.buffer = buffer;
    }

    /**
     * A new buffer over all of it, to which only the buffers derived from that one refer. Null if
     * the region is left to the collector, so that any buffer keeps it alive.
     */
    public abstract ByteBuffer newRoot();

    public abstract void free();
  }

  private static final Means MEANS = find();

  private Buffers() {}

  private static Means find() {
    try {
      return Runtime.version().feature() >= 22 ? new Segments() : new Unsafe();
    } catch (ReflectiveOperationException | RuntimeException missing) {
      Threads.log(
          System.Logger.Level.WARNING,
          "tensors' memory will wait for the collector, and two NDArrays that wrap one buffer will"
              + " be two arrays in a worker; add the module jdk.unsupported to this runtime",
          missing);
      return new Means();
    }
  }

  /** 0 if this runtime does not tell. */
  public static long address(ByteBuffer direct) {
    return MEANS.address(direct);
  }

  /** Aligned, and not zeroed. It does not count against MaxDirectMemorySize. */
  static Region allocate(int bytes) {
    return MEANS.allocate(bytes);
  }

  public static Region map(FileChannel file, long offset, int bytes) throws IOException {
    return MEANS.map(file, offset, bytes);
  }

  /** Whether it came from an Arena that has been closed. */
  public static boolean isClosed(ByteBuffer direct) {
    try {
      if (direct.capacity() > 0) {
        direct.get(0);
      }
      return false;
    } catch (RuntimeException closedOrConfinedToAnotherThread) {
      try {
        Class<?> segments = Class.forName(SEGMENT);
        Object segment = segments.getMethod("ofBuffer", Buffer.class).invoke(null, direct);
        Object scope = segments.getMethod("scope").invoke(segment);
        return !(Boolean) Class.forName(SEGMENT + "$Scope").getMethod("isAlive").invoke(scope);
      } catch (ReflectiveOperationException beforeJava21) {
        return String.valueOf(closedOrConfinedToAnotherThread.getMessage()).contains("closed");
      }
    }
  }

  private static Object call(Method method, Object target, Object... args) {
    try {
      return method.invoke(target, args);
    } catch (InvocationTargetException thrown) {
      throw Failures.rethrow(thrown.getCause());
    } catch (IllegalAccessException impossible) {
      throw new AssertionError(impossible);
    }
  }

  /** What any runtime can do. */
  private static class Means {
    long address(ByteBuffer direct) {
      return 0;
    }

    Region allocate(int bytes) {
      return collected(
          ByteBuffer.allocateDirect(bytes + 2 * ALIGNMENT).alignedSlice(ALIGNMENT).slice(0, bytes));
    }

    Region map(FileChannel file, long offset, int bytes) throws IOException {
      return collected(file.map(FileChannel.MapMode.READ_WRITE, offset, bytes));
    }

    private static Region collected(ByteBuffer buffer) {
      return new Region(buffer) {
        @Override
        public ByteBuffer newRoot() {
          return null;
        }

        @Override
        public void free() {}
      };
    }
  }

  private static final class Segments extends Means {
    private final Class<?> segments = Class.forName(SEGMENT);
    private final Class<?> arenas = Class.forName("java.lang.foreign.Arena");
    private final Method ofBuffer = segments.getMethod("ofBuffer", Buffer.class);
    private final Method address = segments.getMethod("address");
    private final Method asBuffer = segments.getMethod("asByteBuffer");
    private final Method newArena = arenas.getMethod("ofShared");
    private final Method allocate = arenas.getMethod("allocate", long.class, long.class);
    private final Method close = arenas.getMethod("close");
    private final Method map =
        FileChannel.class.getMethod(
            "map", FileChannel.MapMode.class, long.class, long.class, arenas);

    Segments() throws ReflectiveOperationException {}

    @Override
    long address(ByteBuffer direct) {
      return (Long) call(address, call(ofBuffer, null, direct));
    }

    @Override
    Region allocate(int bytes) {
      Object arena = call(newArena, null);
      return region(arena, call(allocate, arena, bytes, ALIGNMENT));
    }

    @Override
    Region map(FileChannel file, long offset, int bytes) {
      Object arena = call(newArena, null);
      return region(arena, call(map, file, FileChannel.MapMode.READ_WRITE, offset, bytes, arena));
    }

    private Region region(Object arena, Object segment) {
      return new Region((ByteBuffer) call(asBuffer, segment)) {
        @Override
        public ByteBuffer newRoot() {
          return (ByteBuffer) call(asBuffer, segment);
        }

        @Override
        public void free() {
          call(close, arena);
        }
      };
    }
  }

  private static final class Unsafe extends Means {
    private final Class<?> type = Class.forName("sun.misc.Unsafe");
    private final Method allocate = type.getMethod("allocateMemory", long.class);
    private final Method free = type.getMethod("freeMemory", long.class);
    private final Method unmap = type.getMethod("invokeCleaner", ByteBuffer.class);
    private final Method getLong = type.getMethod("getLong", Object.class, long.class);
    private final Method putLong = type.getMethod("putLong", Object.class, long.class, long.class);
    private final Method putInt = type.getMethod("putInt", Object.class, long.class, int.class);
    private final Method putObject =
        type.getMethod("putObject", Object.class, long.class, Object.class);
    private final ByteBuffer empty = ByteBuffer.allocateDirect(0);
    private final Object unsafe;
    private final Object addressField;
    private final Object capacityField;
    private final Object parentField;

    Unsafe() throws ReflectiveOperationException {
      Field instance = type.getDeclaredField("theUnsafe");
      instance.setAccessible(true);
      unsafe = instance.get(null);
      Method offsetOf = type.getMethod("objectFieldOffset", Field.class);
      addressField = call(offsetOf, unsafe, Buffer.class.getDeclaredField("address"));
      capacityField = call(offsetOf, unsafe, Buffer.class.getDeclaredField("capacity"));
      parentField = call(offsetOf, unsafe, empty.getClass().getDeclaredField("att"));
    }

    @Override
    long address(ByteBuffer direct) {
      return (Long) call(getLong, unsafe, direct, addressField);
    }

    @Override
    Region allocate(int bytes) {
      long start = (Long) call(allocate, unsafe, (long) bytes + ALIGNMENT);
      return region(over((start + ALIGNMENT - 1) & -ALIGNMENT, bytes), free, start);
    }

    @Override
    Region map(FileChannel file, long offset, int bytes) throws IOException {
      ByteBuffer mapped = file.map(FileChannel.MapMode.READ_WRITE, offset, bytes);
      return region(mapped, unmap, mapped);
    }

    private ByteBuffer over(long address, int bytes) {
      ByteBuffer buffer = empty.duplicate();
      call(putLong, unsafe, buffer, addressField, address);
      call(putInt, unsafe, buffer, capacityField, bytes);
      call(putObject, unsafe, buffer, parentField, null);
      return buffer.clear();
    }

    private Region region(ByteBuffer whole, Method end, Object argument) {
      return new Region(whole) {
        @Override
        public ByteBuffer newRoot() {
          return over(address(buffer), buffer.capacity());
        }

        @Override
        public void free() {
          call(end, unsafe, argument);
        }
      };
    }
  }
}
