package org.packcall;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/**
 * Operators for NNEF graphs, written in Java or in NNEF. A graph asks for them with {@code
 * extension tract_registry ID;}, and {@link Model#load} then finds them, in process and in every
 * worker of a pool.
 *
 * <pre>{@code
 * import org.packcall.Model;
 * import org.packcall.NDArray;
 * import org.packcall.Registry;
 *
 * try (Registry acme = new Registry(py, "acme")) {
 *   acme.registerUnitElementWise("cube_root", x -> {
 *     float[] values = x.asFloatArray();
 *     for (int i = 0; i < values.length; i++) values[i] = (float) Math.cbrt(values[i]);
 *     return NDArray.of(values, x.shape());
 *   });
 *   Model model = Model.load(py, Path.of("model.nnef.tgz"));
 * }
 * }</pre>
 *
 * <p>A kernel gets read-only arrays, and returns a new one or one of its arguments. It may be
 * called from several threads at once, and must depend on its arguments alone, because on constants
 * it runs only while the graph loads. An exception that it throws reaches the caller of the model.
 *
 * <p>Every method is safe from any thread. A model uses the operators that were registered when it
 * was loaded. Each {@code register} method throws {@link IllegalArgumentException} for a name that
 * is taken or is no NNEF identifier and for text that does not parse, and {@link
 * IllegalStateException} once the registry is closed.
 */
public final class Registry implements AutoCloseable {
  private static final String PUBLISHED_PREFIX = "nnef.registry.";

  private final Python python;
  private final String id;
  private final Function check;

  // Replaced and never changed, so that Python can read it while an operator is being added.
  private volatile List<List<Object>> operators = List.of();
  private boolean closed;

  /**
   * Creates an empty registry, and publishes it to the graphs that {@code python} loads.
   *
   * @param python the interpreter or pool that will load the graphs
   * @param id the name by which a graph asks for this registry
   * @throws IllegalArgumentException if the id is no NNEF identifier, or is already published
   */
  public Registry(Python python, String id) {
    this.python = Objects.requireNonNull(python, "python");
    this.id = Objects.requireNonNull(id, "id");
    this.check = python.function("packcall.nnef._java", "check");
    verify(operators);
    if (python.getFunction(PUBLISHED_PREFIX + id) != null) {
      throw new IllegalArgumentException(
          "a registry '" + id + "' is already published: close it, or choose another id");
    }
    Function.Callback describe = arguments -> operators;
    python.register(PUBLISHED_PREFIX + id, describe);
  }

  /**
   * Returns the name by which a graph asks for this registry.
   *
   * @return the id
   */
  public String id() {
    return id;
  }

  /**
   * Adds {@code name(x)}.
   *
   * @param name the operator's name
   * @param kernel gives a result of the same shape and type as its argument
   * @return this registry
   */
  public Registry registerUnitElementWise(String name, UnaryOperator<NDArray> kernel) {
    Objects.requireNonNull(kernel, "kernel");
    Function.Callback packed = arguments -> kernel.apply(arguments[0].asNDArray());
    return add("unit_element_wise", name, packed);
  }

  /**
   * Adds {@code name(x, y)}.
   *
   * @param name the operator's name
   * @param kernel gets both operands broadcast to one shape and type, and gives a result like them
   * @return this registry
   */
  public Registry registerBinary(String name, BinaryOperator<NDArray> kernel) {
    return add("binary", name, packed(kernel));
  }

  /**
   * Adds {@code name(x, y)}, with a second kernel for when only {@code x} is a constant.
   *
   * @param name the operator's name
   * @param kernel as for {@link #registerBinary}
   * @param flipped gives the same result from {@code (y, x)}
   * @return this registry
   */
  public Registry registerBinaryWithFlipped(
      String name, BinaryOperator<NDArray> kernel, BinaryOperator<NDArray> flipped) {
    return add("binary_with_flipped", name, packed(kernel), packed(flipped));
  }

  /**
   * Adds an operator with declared parameters, whose result is like its first tensor.
   *
   * @param name the operator's name
   * @param parameters as in NNEF, such as {@code "x: tensor<scalar>, step: scalar = 0.5"}
   * @param kernel gets every argument in declared order, with the defaults filled in
   * @return this registry
   */
  public Registry registerPrimitive(String name, String parameters, Function.Callback kernel) {
    Objects.requireNonNull(parameters, "parameters");
    Objects.requireNonNull(kernel, "kernel");
    return add("primitive", name, parameters, kernel, null, null);
  }

  /**
   * Adds an operator with declared parameters, whose result has a shape and type of its own.
   *
   * @param name the operator's name
   * @param parameters as in NNEF, such as {@code "x: tensor<scalar>, count: integer"}
   * @param kernel gets every argument in declared order, with the defaults filled in
   * @param outputShape gets the same arguments with each tensor as the list of its extents, and
   *     returns the result's extents as a {@code long[]} or a list
   * @param outputType the type of the result's elements
   * @return this registry
   */
  public Registry registerPrimitive(
      String name,
      String parameters,
      Function.Callback kernel,
      Function.Callback outputShape,
      TVMType outputType) {
    Objects.requireNonNull(parameters, "parameters");
    Objects.requireNonNull(kernel, "kernel");
    Objects.requireNonNull(outputShape, "outputShape");
    Objects.requireNonNull(outputType, "outputType");
    return add("primitive", name, parameters, kernel, outputShape, outputType.toString());
  }

  /**
   * Adds operators that are written in NNEF. They may use this registry's and the standard ones.
   *
   * @param source one or more fragment definitions
   * @return this registry
   */
  public Registry registerFragment(String source) {
    return add("fragment", Objects.requireNonNull(source, "source"));
  }

  /** Withdraws the registry, so that no further graph finds it. Close its models first. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      if (!python.scope.isClosed()) { // Otherwise the name went with it.
        python.remove(PUBLISHED_PREFIX + id);
      }
    }
  }

  private static Function.Callback packed(BinaryOperator<NDArray> kernel) {
    Objects.requireNonNull(kernel, "kernel");
    return arguments -> kernel.apply(arguments[0].asNDArray(), arguments[1].asNDArray());
  }

  private synchronized Registry add(Object... kindAndArguments) {
    if (closed) {
      throw new IllegalStateException("registry '" + id + "' is closed");
    }
    List<List<Object>> extended = new ArrayList<>(operators);
    extended.add(Arrays.asList(kindAndArguments));
    verify(extended);
    operators = extended;
    return this;
  }

  private void verify(List<List<Object>> candidate) {
    try (TVMValue mistake = check.call(id, candidate)) {
      if (!mistake.isNull()) {
        throw new IllegalArgumentException(mistake.asString());
      }
    }
  }
}
