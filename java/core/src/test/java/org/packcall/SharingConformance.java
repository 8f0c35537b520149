package org.packcall;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.packcall.Checks.fails;
import static org.packcall.Checks.lambda;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each side sees the other's writes to a tensor, whether the host shares it or copies it. */
class SharingConformance {
  private final Python py = Hosts.python();

  SharingConformance() {
    py.exec(
        """
        import numpy as np
        def put(x, index, value): x[index] = value
        def around(x, f):
            x[0] = 1
            f()
            x[2] = x[1] + 1
        async def around_async(x, f): around(x, f)
        def put_and_read(x, y):
            x[-1] = 7
            return y.tolist()
        def fill_given(f, g):
            x = f()
            x[0] = 1
            g()
            x[2] = x[1] + 1
        def lend_and_drop(f, returned):
            x = np.zeros(2, np.int32)
            f(x)
            x[0] = 1
            return x if returned else None
        def put_and_raise(x):
            x[0] = 1
            raise ValueError("after writing")
        def put_and_spin(x, started):
            started()
            x[0] = 1
            while True: pass
        def counting(x):
            while True:
                x[0] += 1
                yield int(x[1])
        def flip(x, indices):
            x.view(np.uint8)[indices] ^= 0xFF
        kept_tensors = []
        state = np.zeros(3, np.int32)
        def lend(f, *views):
            state[:] = 0
            f(*[state[start:] for start in views])
            return state.tolist()
        """);
  }

  private Function main(String name) {
    return py.function("__main__", name);
  }

  private static void put(NDArray tensor, int index, int value) {
    tensor.buffer().asIntBuffer().put(index, value);
  }

  private static void holds(NDArray tensor, int... values) {
    assertArrayEquals(values, tensor.asIntArray());
  }

  private static NDArray wrap(ByteBuffer memory, int start, int length, String type) {
    return NDArray.wrap(
        memory.slice(start, length).order(ByteOrder.nativeOrder()), new TVMType(type));
  }

  @Test
  void aCallbackSeesPythonsWritesAndPythonSeesItsOrANestedCalls() {
    for (String name : List.of("around", "around_async")) {
      NDArray x = NDArray.of(new int[3]);
      main(name).call(x, (Runnable) () -> put(x, 1, x.asIntArray()[0] + 1));
      holds(x, 1, 2, 3);
      main(name).call(x, (Runnable) () -> main("put").call(x, 1, 5));
      holds(x, 1, 5, 6);
    }
  }

  @Test
  void aTensorThatACallbackReturnsIsShared() {
    NDArray x = NDArray.of(new int[3]);
    Supplier<NDArray> give = () -> x;
    main("fill_given").call(give, (Runnable) () -> put(x, 1, x.asIntArray()[0] + 1));
    holds(x, 1, 2, 3);
  }

  @Test
  void overlappingArgumentsAreOneMemory() {
    NDArray x = NDArray.of(new int[2]);
    assertEquals(
        List.of(0L, 7L),
        lambda("lambda a, b: put_and_read(a[0], b['x'])")
            .call(List.of(x), Map.of("x", x))
            .asList());
    ByteBuffer memory = ByteBuffer.allocateDirect(16);
    NDArray later = wrap(memory.asReadOnlyBuffer(), 4, 12, "int32");
    assertEquals(
        List.of(7L, 0L, 0L),
        main("put_and_read").call(wrap(memory, 0, 8, "int32"), later).asList());
    holds(later, 7, 0, 0);
    assertTrue(
        lambda("lambda a, b: b.flags.aligned and np.shares_memory(a, b)")
            .call(wrap(memory, 1, 9, "int8"), later)
            .asBoolean());
  }

  @Test
  void anArgumentThatComesBackIsTheSameMemory() {
    NDArray x = NDArray.of(new int[3]);
    try (NDArray tail = lambda("lambda a: a[1:]").call(x).asNDArray()) {
      put(tail, 0, 4);
      put(x, 2, 5);
      holds(x, 0, 4, 5);
      holds(tail, 4, 5);
      assertEquals(List.of(4L, 7L), main("put_and_read").call(x, tail).asList());
    }
    Function.Callback both =
        args -> {
          put(args[0].asNDArray(), 0, 9);
          return x.asIntArray()[0];
        };
    assertEquals(9, lambda("lambda a, f: f(a)").call(x, both).asLong());
  }

  @Test
  void writesSurviveAnExceptionAndADeadline() {
    NDArray raised = NDArray.of(new int[1]);
    fails(PythonException.class, () -> main("put_and_raise").call(raised), "after writing");
    holds(raised, 1);
    NDArray late = NDArray.of(new int[1]);
    Function spin = main("put_and_spin").withTimeout(Duration.ofSeconds(1));
    fails(CallTimeoutException.class, () -> spin.call(late, (Runnable) () -> {}));
    holds(late, 1);
  }

  @Test
  void aGeneratorsArgumentStaysSharedWhateverItsSize() {
    for (int length : new int[] {2, 1_500_000}) {
      try (NDArray x = NDArray.of(new int[length]);
          Stream<TVMValue> items = main("counting").stream(x)) {
        Iterator<TVMValue> each = items.iterator();
        for (int i = 1; i < 5; i++) {
          put(x, 1, 10 * i);
          assertEquals(10 * i, each.next().asLong());
          assertEquals(i, x.buffer().getInt(0));
        }
      }
    }
  }

  @Test
  void aTensorThatPythonKeepsStaysShared() {
    NDArray x = NDArray.of(new int[2]);
    lambda("kept_tensors.append").call(x);
    for (int i = 1; i < 5; i++) {
      put(x, 0, i);
      lambda("lambda: put(kept_tensors[0], 1, kept_tensors[0][0] * 2)").call();
      holds(x, i, 2 * i);
    }
    lambda("lambda: put(kept_tensors.pop(), 0, -1)").call();
    holds(x, -1, 8);
  }

  @Test
  void anArrayThatPythonKeepsAndReturnsStaysShared() {
    try (NDArray state = py.eval("state").asNDArray()) {
      put(state, 0, 4);
      py.eval("put(state, 1, state[0] + 1)");
      holds(state, 4, 5, 0);
      main("put").call(state, 2, 6);
      put(state, 0, 3);
    }
    assertEquals(List.of(3L, 5L, 6L), py.eval("state.tolist()").asList());
  }

  @Test
  void anArrayStaysSharedHoweverItIsKept() {
    for (String result :
        List.of(
            "(kept[0],)",
            "[kept[0]]",
            "{'a': kept[0]}",
            "kept",
            "[kept]",
            "kept[0][:]",
            "kept[0].reshape(1, 2)[0]")) {
      py.exec("kept = [np.zeros(2, np.int32)]");
      Object found = lambda("lambda: " + result).call().as(Object.class);
      while (!(found instanceof NDArray)) {
        found = found instanceof List<?> list ? list.get(0) : ((Map<?, ?>) found).get("a");
      }
      try (NDArray kept = (NDArray) found) {
        put(kept, 0, 4);
        py.eval("put(kept[0], 1, kept[0][0] + 1)");
        assertArrayEquals(new int[] {4, 5}, kept.asIntArray(), result);
      }
    }
  }

  @Test
  void arraysThatPythonGivesAwayAreJavasToKeepAndToPassBack() {
    Function make = lambda("lambda n: [np.full(n, n, np.int32), np.arange(2.0).reshape(2, 1)]");
    List<List<Object>> made = Stream.of(0, 1, 2, 3).map(n -> make.call(n).asList()).toList();
    for (int n = 0; n < made.size(); n++) {
      try (NDArray first = (NDArray) made.get(n).get(0);
          NDArray second = (NDArray) made.get(n).get(1)) {
        holds(first, Collections.nCopies(n, n).stream().mapToInt(it -> it).toArray());
        main("put").call(second, 0, 7);
        assertArrayEquals(new long[] {2, 1}, second.shape());
        assertArrayEquals(new double[] {7, 1}, second.asDoubleArray());
      }
    }
  }

  @Test
  void theLastWriteToATensorThatJavaThenClosesIsSeen() {
    try (NDArray x = NDArray.of(new int[2])) {
      lambda("kept_tensors.append").call(x);
      put(x, 0, 5);
    }
    assertEquals(List.of(5L, 0L), py.eval("kept_tensors.pop().tolist()").asList());
  }

  @Test
  void theLastWriteToAnArrayThatPythonThenDropsIsSeen() {
    for (boolean returned : new boolean[] {false, true}) {
      NDArray[] kept = {null};
      Function.Callback keeping =
          args -> {
            put(kept[0] = args[0].asNDArray(), 0, 9);
            put(kept[0], 1, 8);
            return null;
          };
      try (TVMValue result = main("lend_and_drop").call(keeping, returned);
          NDArray lent = kept[0]) {
        holds(returned ? result.asNDArray() : lent, 1, 8);
      }
    }
  }

  @Test
  void aCallbackSharesPythonsArrayWithItsOtherViewsAndNestedCalls() {
    Function.Callback overlapping =
        args -> {
          put(args[0].asNDArray(), 1, 4);
          put(args[1].asNDArray(), 1, args[1].asNDArray().asIntArray()[0] + 1);
          return null;
        };
    assertEquals(List.of(0L, 4L, 5L), main("lend").call(overlapping, 0, 1).asList());
    Function.Callback nesting =
        args -> {
          put(args[0].asNDArray(), 0, 1);
          py.eval("put(state, 1, state[0] + 1)");
          put(args[0].asNDArray(), 2, args[0].asNDArray().asIntArray()[1] + 1);
          return null;
        };
    assertEquals(List.of(1L, 2L, 3L), main("lend").call(nesting, 0).asList());
  }

  @Test
  void randomWritesOfBothSidesAllSurvive() {
    Random random = new Random(14);
    Function flip = lambda("lambda x, f, mine: (flip(x, mine), f(), x.tobytes())[2]");
    for (String type : List.of("uint8", "int16", "float32", "int64", "complex128")) {
      for (int round = 0; round < 20; round++) {
        int size = new TVMType(type).numOfBytes * (1 + random.nextInt(round < 15 ? 20 : 1500));
        byte[] expected = new byte[size];
        random.nextBytes(expected);
        ByteBuffer memory = ByteBuffer.allocateDirect(size).put(0, expected);
        List<Integer> pythons = new ArrayList<>();
        List<Integer> javas = new ArrayList<>();
        double share = random.nextDouble();
        for (int at = 0; at < size; at++) {
          if (random.nextDouble() < share) {
            (random.nextBoolean() ? pythons : javas).add(at);
            expected[at] ^= -1;
          }
        }
        Runnable flipJavas = () -> javas.forEach(at -> memory.put(at, (byte) ~memory.get(at)));
        NDArray tensor = wrap(memory, 0, size, type);
        assertArrayEquals(expected, flip.call(tensor, flipJavas, pythons).asBytes());
        assertArrayEquals(expected, tensor.internal());
      }
    }
  }
}
