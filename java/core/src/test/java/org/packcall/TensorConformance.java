package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tensors: sharing, output arguments and lifetime. */
class TensorConformance {
  private final Python py = Hosts.python();

  TensorConformance() {
    py.exec("import numpy as np");
  }

  @Test
  void pythonWritesToAnOutputArgument() {
    Function scale = lambda("lambda x, out: np.multiply(x, 2, out=out).shape");
    try (NDArray plain = NDArray.empty(new long[] {2, 2});
        NDArray shared = py.empty(2, 2)) {
      for (NDArray out : List.of(plain, shared)) {
        assertEquals(
            List.of(2L, 2L), scale.call(NDArray.of(new float[] {1, 2, 3, 4}, 2, 2), out).asList());
        assertArrayEquals(new float[] {2, 4, 6, 8}, out.asFloatArray());
      }
    }
  }

  @Test
  void aCallbackWritesToAnOutputArgumentEvenIfStrided() {
    py.exec(
        "def filled(f):\n"
            + "  a = np.zeros((2, 4), np.int32)\n"
            + "  f(a[0, :2]); f(a[1, ::2])\n"
            + "  return a.tolist()");
    Function.Callback fill =
        a -> {
          a[0].asNDArray().buffer().asIntBuffer().put(new int[] {7, 8});
          return null;
        };
    assertEquals(
        "[[7, 8, 0, 0], [7, 0, 8, 0]]", py.function("__main__", "filled").call(fill).toString());
  }

  @Test
  void sharedMemoryIsNotCopiedInEitherDirection() {
    try (NDArray tensor = Hosts.isApart() ? py.empty(1) : NDArray.of(new float[1]);
        TVMValue kept = lambda("lambda a: lambda: (a.ctypes.data % 64, float(a[0]))").call(tensor);
        NDArray back = lambda("lambda a: a").call(tensor).asNDArray()) {
      back.copyFrom(new float[] {5});
      assertEquals(List.of(0L, 5.0), kept.asFunction().call().asList());
      assertEquals(5, tensor.buffer().getFloat());
    }
  }

  @Test
  void memoryLivesWhileEitherSideHoldsIt() {
    py.exec("held = []");
    try (NDArray first = NDArray.of(new long[] {1, 2})) {
      lambda("lambda a: held.append(a)").call(first);
    }
    java.nio.LongBuffer view;
    try (NDArray second = py.eval("np.arange(50_000)").asNDArray()) {
      view = second.buffer().asLongBuffer();
    }
    for (int i = 0; i < 5; i++) {
      System.gc();
      try (NDArray other = NDArray.of(new long[] {9, 9})) {
        lambda("lambda a: np.full(50_000, -1)").call(other).release();
      }
    }
    assertEquals(List.of(1L, 2L), py.eval("held[0].tolist()").asList());
    assertEquals(49_999, view.get(49_999));
  }

  @Test
  void badShapesAndStaleTensorsAreRefused() {
    fails(IllegalArgumentException.class, () -> NDArray.of(new float[5], 2, 3), "[2, 3]", "6", "5");
    fails(IllegalArgumentException.class, () -> NDArray.empty(new long[] {-1}), "negative");
    fails(
        IllegalArgumentException.class, () -> NDArray.empty(new long[] {1L << 62, 4}), "too large");
    fails(
        IllegalArgumentException.class,
        () -> NDArray.wrap(ByteBuffer.allocate(4), new TVMType("int8")),
        "allocateDirect");
    NDArray tensor = py.eval("np.zeros(2)").asNDArray();
    tensor.release();
    fails(IllegalStateException.class, tensor::asDoubleArray, "released");
    fails(
        IllegalStateException.class,
        () -> lambda("lambda a: 0").call(tensor),
        "argument 1",
        "released");
  }

  @Test
  void aWrappedBufferIsTheTensor() {
    ByteBuffer memory = ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder());
    lambda("lambda a: a.fill(3)").call(NDArray.wrap(memory, new TVMType("int32")));
    assertEquals(3, memory.getInt(4));
    NDArray readOnly =
        NDArray.wrap(
            memory.asReadOnlyBuffer().order(ByteOrder.nativeOrder()), new TVMType("int32"));
    fails(PythonException.class, () -> lambda("lambda a: a.fill(0)").call(readOnly), "read-only");
  }
}
