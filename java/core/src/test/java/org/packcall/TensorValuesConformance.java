package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.ValueChecks.assertRefused;
import static org.packcall.ValueChecks.defineModule;

import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Every dtype and layout of tensor. */
class TensorValuesConformance {
  private static Module module;

  @BeforeAll
  static void define() {
    module =
        defineModule(
            "tensors_under_test",
            """
            import gc
            import numpy as np

            def evaluate(text, x=None): return eval(text, globals(), {'x': x})

            def read_only(array):
                array.flags.writeable = False
                return array

            class Elsewhere:
                "A DLPack producer that says its memory is on GPU 1, at an address that is not mapped."
                def __dlpack_device__(self): return 2, 1
                def __dlpack__(self, **options):
                    from packcall._convert.dlpack import _open
                    capsule = np.zeros((2, 3), 'float32').__dlpack__()
                    found, _ = _open(capsule)
                    found.data, found.device_type, found.device_id = 64, 2, 1
                    return capsule

            def sample(seed):
                random = np.random.default_rng(seed)
                dtype = np.dtype(random.choice(list('<>')) + random.choice(
                    'i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16'.split()))
                shape = tuple(random.integers(0, 5, random.integers(0, 5)))
                data = random.bytes(int(np.prod(shape)) * dtype.itemsize)
                array = np.frombuffer(data, dtype).reshape(shape)
                array = array.copy(order=random.choice(['C', 'F'])) if seed % 3 else array
                array = array[(*(slice(None, None, random.choice([1, 1, 2, -1])) for _ in shape), ...)]
                return array.transpose(random.permutation(len(shape))) if seed % 2 else array

            def sample_bytes(seed):
                array = sample(seed)
                return array.astype(array.dtype.newbyteorder('=')).tobytes()

            def is_sample(seed, array):
                made = sample(seed)
                return (array.shape, array.dtype.name, array.tobytes()) == (
                    made.shape, made.dtype.name, sample_bytes(seed))
            """);
  }

  private static TVMValue evaluate(String expression, Object x) {
    return module.getFunction("evaluate").call(expression, x);
  }

  private static NDArray tensor(String expression) {
    return evaluate(expression, null).asNDArray();
  }

  @Test
  void everyIntegerTypeKeepsItsExtremes() {
    for (String dtype : List.of("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32")) {
      String limits = "[np.iinfo('%1$s').min, np.iinfo('%1$s').max]".formatted(dtype);
      try (NDArray array = tensor("np.array(" + limits + ", '" + dtype + "')")) {
        assertEquals(new TVMType(dtype), array.dtype());
        assertArrayEquals(evaluate(limits, null).as(long[].class), array.asLongArray(), dtype);
      }
    }
    try (NDArray large = tensor("np.array([2**64 - 1], 'uint64')");
        NDArray pixel = tensor("np.array([200], 'uint8')")) {
      assertEquals(-1, large.buffer().getLong());
      assertEquals("[18446744073709551615]", evaluate("str(x.tolist())", large).asString());
      assertThrows(RuntimeException.class, large::asLongArray);
      assertArrayEquals(new int[] {200}, pixel.asIntArray());
    }
  }

  @Test
  void narrowFloatsAndBooleansWiden() {
    try (NDArray half = tensor("np.array([-65504, 2**-24, -0.0, np.inf, np.nan], 'float16')");
        NDArray brain = tensor("np.array([-1.5, 2.0**127], __import__('ml_dtypes').bfloat16)");
        NDArray flags = tensor("np.array([True, False])")) {
      assertArrayEquals(
          new float[] {-65504, 0x1p-24f, -0f, Float.POSITIVE_INFINITY, Float.NaN},
          half.asFloatArray());
      assertEquals(new TVMType("bfloat16"), brain.dtype());
      assertArrayEquals(new float[] {-1.5f, 0x1p127f}, brain.asFloatArray());
      assertArrayEquals(new boolean[] {true, false}, flags.as(boolean[].class));
    }
  }

  @Test
  void aLossyReadIsRefused() {
    try (NDArray floats = tensor("np.ones(2, 'float32')");
        NDArray doubles = tensor("np.ones(2)")) {
      assertRefused(RuntimeException.class, floats::asIntArray, "float32");
      assertRefused(() -> doubles.as(float[].class), "float64");
    }
  }

  @Test
  void layoutsGiveTheLogicalValues() {
    Map<String, int[]> cases =
        Map.of(
            "np.array([1, 2, 3], '>i4')", new int[] {1, 2, 3},
            "np.arange(6, dtype='i4').reshape(2, 3).T", new int[] {0, 3, 1, 4, 2, 5},
            "np.asfortranarray(np.arange(4, dtype='i4').reshape(2, 2))", new int[] {0, 1, 2, 3},
            "np.arange(5, dtype='i4')[::-2]", new int[] {4, 2, 0},
            "np.broadcast_to(np.int32(7), 2)", new int[] {7, 7});
    cases.forEach(
        (expression, expected) -> {
          try (NDArray array = tensor(expression)) {
            int[] raw = new int[expected.length];
            array.buffer().asIntBuffer().get(raw);
            assertArrayEquals(expected, raw, expression);
            assertArrayEquals(expected, array.asIntArray(), expression);
          }
        });
  }

  @Test
  void javaArraysCrossAsTensors() {
    assertEquals("float32 [1.5]", evaluate("f'{x.dtype} {x}'", new float[] {1.5f}).asString());
    assertEquals("int16 (0,)", evaluate("f'{x.dtype} {x.shape}'", new short[0]).asString());
    try (NDArray cube = tensor("np.arange(8).reshape(2, 2, 2)")) {
      assertArrayEquals(
          new long[][][] {{{0, 1}, {2, 3}}, {{4, 5}, {6, 7}}}, cube.as(long[][][].class));
      assertRefused(() -> cube.as(long[][].class), "long[][]");
    }
  }

  @Test
  void aTensorConvertsToLists() {
    try (NDArray pixels = tensor("np.array([[1, 200], [3, 4]], 'uint8')");
        NDArray scores = tensor("np.array([0.5], 'float32')")) {
      assertEquals(List.of(List.of(1L, 200L), List.of(3L, 4L)), pixels.as(List.class));
      assertArrayEquals(new Float[] {0.5f}, scores.as(Float[].class));
      assertRefused(() -> pixels.as(Byte[][].class), "[0][1]", "200");
    }
  }

  @Test
  void emptyAndRankZeroKeepShapeAndType() {
    for (long[] shape : new long[][] {{}, {0}, {3, 0}}) {
      try (NDArray array = evaluate("np.ones(x.tolist(), 'int16')", shape).asNDArray()) {
        assertArrayEquals(shape, array.shape());
        assertEquals("int16", evaluate("x.dtype.name", array).asString());
        assertArrayEquals(shape, evaluate("x.shape", array).as(long[].class));
      }
    }
  }

  @Test
  void aReadOnlyArrayCannotBeWritten() {
    try (NDArray array = tensor("read_only(np.array([1.0], 'float32'))")) {
      assertThrows(ReadOnlyBufferException.class, () -> array.buffer().putFloat(2));
      assertThrows(RuntimeException.class, () -> array.copyFrom(new float[] {2}));
      assertFalse(evaluate("x.flags.writeable", array).asBoolean());
      assertArrayEquals(new float[] {1}, array.asFloatArray());
    }
  }

  @Test
  void memoryLivesWhileEitherSideHoldsIt() {
    NDArray made = tensor("np.full(1 << 20, 7.0)");
    ByteBuffer view = made.buffer();
    made.release();
    assertThrows(IllegalStateException.class, made::asDoubleArray);
    NDArray mine = NDArray.of(new long[] {1, 2, 3});
    try (TVMValue holder = evaluate("x.sum", mine)) {
      mine.release();
      System.gc();
      evaluate("[gc.collect(), np.ones(1 << 20).sum()]", null);
      assertEquals(7.0, view.getDouble(view.limit() - 8));
      assertEquals(6, holder.asFunction().call().asLong());
    }
  }

  @Test
  void aTensorOnAnotherDevicePassesThroughUntouched() {
    try (NDArray remote = tensor("Elsewhere()")) {
      assertEquals(Device.cuda(1), remote.device());
      assertArrayEquals(new long[] {2, 3}, remote.shape());
      assertRefused(RuntimeException.class, remote::asFloatArray, "main memory");
      assertTrue(evaluate("type(x) is Elsewhere", remote).asBoolean());
    }
  }

  @Test
  void sizesAre64Bit() {
    // Untouched pages of zeros cost no memory in-process.
    try (NDArray large = tensor("(lambda a: (a.__setitem__(-1, 42), a)[1])(np.zeros(2**28 + 1))")) {
      long bytes = large.size() * Double.BYTES;
      assertEquals((1L << 31) + 8, bytes);
      assertEquals(42, large.buffer(bytes - 8, 8).getDouble());
      assertThrows(RuntimeException.class, large::buffer);
      assertEquals(42, evaluate("x[-1]", large).asDouble());
    }
  }

  @Test
  void randomTensorsRoundTrip() {
    for (int seed = 0; seed < 300; seed++) {
      try (NDArray array = module.getFunction("sample").call(seed).asNDArray()) {
        byte[] expected = module.getFunction("sample_bytes").call(seed).asBytes();
        assertEquals(ByteBuffer.wrap(expected), array.buffer(), "seed " + seed);
        assertTrue(module.getFunction("is_sample").call(seed, array).asBoolean(), "seed " + seed);
      }
    }
  }
}
