from dataclasses import dataclass

import numpy as np
import pytest

from packcall import nnef
from packcall.nnef import GraphBuilder, Invocation, NnefError, Parameter, Registry, TensorSpec

ACME = "extension tract_registry acme;"
X = np.float32([[1, -2, 3], [-4, 5, -6]])


@dataclass(frozen=True)
class Scale:
    factor: float

    def __call__(self, x):
        return x * self.factor


def load_scale(builder, arguments):
    return builder.wire(Scale(arguments["factor"]), arguments["x"])


def dump_scale(node):
    return Invocation("scale", *node.inputs, factor=node.op.factor)


def load_extremes(builder, arguments):
    x = builder.call("add", arguments["x"], arguments["shift"])
    spec = TensorSpec(x.shape[:1], x.dtype)
    return builder.wire(lambda a: (a.min(1), a.max(1)), x, outputs=[spec, spec])


def subtract_flipped(y, x):
    return x - y


@pytest.fixture
def acme():
    registry = Registry("acme")
    registry.register_unit_element_wise("cube", lambda x: x**3)
    registry.register_unit_element_wise("is_odd", lambda x: x % 2 == 1, dtype=bool)
    parameters = [Parameter("x", "tensor<scalar>"), Parameter("factor", "scalar", default=2)]
    registry.register_element_wise("scale", Scale, dump_scale, parameters, load_scale)
    registry.register_binary("hypot", np.hypot)
    registry.register_binary_with_flipped("minus", np.subtract, subtract_flipped)
    registry.register_primitive("extremes", "x: tensor<scalar>, shift: scalar = 0.0", load_extremes)
    registry.register_kernel(
        "repeat",
        "x: tensor<scalar>, times: integer, note: string = ''",
        lambda x, times, note: np.repeat(x, times, 0) + len(note),
        lambda x, times, note: TensorSpec((x.shape[0] * times, *x.shape[1:]), x.dtype),
    )
    registry.register_fragment(
        "fragment cube_plus(x: tensor<scalar>, k: scalar = 1.0) -> (y: tensor<scalar>)"
        "{ y = relu(cube(x)) + k; }"
    )
    return registry


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = cube(x);", X**3),
        ("y = is_odd(x);", X % 2 == 1),
        ("y = scale(x);", X * 2),
        ("y = scale(x, factor = 1e-7);", X * np.float32(1e-7)),
        ("y = hypot(x, [3, 4]);", np.hypot(X, np.float32([[3], [4]]))),
        ("y = minus(x, 1.0);", X - 1),
        ("y = minus(1.0, x);", 1 - X),
        ("low, y = extremes(x, shift = 1);", np.float32([4, 6])),
        (r"""y = repeat(x, times = 2, note = "a\"'\\;");""", np.repeat(X, 2, 0) + 5),
        ("y = cube_plus(scale(x), k = 3.0);", np.maximum(8 * X**3, 0) + 3),
    ],
)
@pytest.mark.parametrize("target", ["saved", "saved.tgz"])
def test_each_kind_of_operator_runs_and_survives_saving(body, expected, target, acme, write_model):
    model = write_model(body, header=ACME)
    graph = nnef.load(model, [acme])
    nnef.save(graph, model / target)
    again = nnef.load(model / target, [acme])
    for each in (graph, again):
        np.testing.assert_array_equal(each.run({"x": X})["y"], expected, strict=True)
    assert [node.operator for node in again.nodes] == [node.operator for node in graph.nodes]
    assert sorted(again.tensor_names()) == sorted(graph.tensor_names())


def test_the_flipped_form_serves_only_a_constant_on_the_left(acme, write_model):
    body = "a = minus(2.0, x); b = minus(x, 2.0); c = minus(x, x); y = minus(2.0, 3.0);"
    graph = nnef.load(write_model(body, header=ACME), [acme])
    assert [node.op for node in graph.nodes] == [subtract_flipped, *[np.subtract] * 3]
    assert graph.nodes[0].inputs[1].value == 2


def test_directly_wired_nodes_are_saved_by_dumper_or_kernel(acme, tmp_path):
    builder = GraphBuilder(registries=[acme])
    x = builder.input("x", X.shape)
    ones = builder.constant(np.ones_like(X))
    y = builder.wire(subtract_flipped, builder.wire(Scale(3.0), x), ones)
    nnef.save(builder.build({"y": y}), tmp_path)
    text = (tmp_path / "graph.nnef").read_text()
    assert ACME in text
    assert "scale(x, factor = 3.0)" in text
    np.testing.assert_array_equal(nnef.load(tmp_path, [acme]).run({"x": X})["y"], 1 - 3 * X)


def test_a_dumper_may_write_standard_operations(tmp_path, oracle):
    lowering = Registry("lowering")
    lowering.register_dumper(
        Scale,
        lambda node: Invocation(
            "mul", Invocation("copy", *node.inputs), np.full((1, 1), node.op.factor, np.float32)
        ),
    )
    builder = GraphBuilder(registries=[lowering])
    y = builder.wire(Scale(3.0), builder.input("x", X.shape))
    nnef.save(builder.build({"y": y}), tmp_path)
    np.testing.assert_array_equal(oracle("run_khronos", tmp_path, [X])[0], 3 * X)


def test_registries_chain_on_none(acme):
    builder = GraphBuilder(registries=[acme])
    x = builder.input("x", X.shape)
    assert acme.deserialize(builder, Invocation("relu", x)) is None
    assert nnef.standard().deserialize(builder, Invocation("scale", x)) is None
    y = acme.deserialize(builder, Invocation("scale", x, factor=4))
    y = nnef.standard().deserialize(builder, Invocation("relu", y))
    scale, relu = builder.build({"y": y}).nodes
    assert acme.serialize(relu) is None
    assert nnef.standard().serialize(scale) is None
    assert acme.serialize(scale).kwargs == {"factor": 4.0}
    assert nnef.standard().serialize(relu).args == scale.outputs
    with pytest.raises(NnefError, match="scale: argument 'factor' must be scalar, not 'big'"):
        acme.deserialize(builder, Invocation("scale", x, factor="big"))


def test_a_graph_must_name_the_registry_that_it_uses(acme, write_model):
    with pytest.raises(NnefError, match=r"searched: nnef\).*add 'extension tract_registry acme;'"):
        nnef.load(write_model("y = cube(x);"), [acme])


def test_a_khronos_declaration_finds_the_operator(acme, write_model):
    header = "fragment cube(x: tensor<scalar>) -> (y: tensor<scalar>);"
    graph = nnef.load(write_model("y = cube(x);", header=header), [acme])
    np.testing.assert_array_equal(graph.run({"x": X})["y"], X**3)


def test_a_named_registry_comes_before_the_standard_but_not_inside_it(write_model):
    registry = Registry("acme")
    registry.register_unit_element_wise("sigmoid", np.ones_like)
    graph = nnef.load(write_model("y = sigmoid(x) + silu(x);", header=ACME), [registry])
    np.testing.assert_allclose(graph.run({"x": X})["y"], 1 + X / (1 + np.exp(-X)), rtol=1e-6)


def test_only_the_registries_in_use_are_named_on_saving(acme, write_model, tmp_path):
    nnef.save(nnef.load(write_model("y = relu(x);", header=ACME), [acme]), tmp_path / "saved")
    assert "extension" not in (tmp_path / "saved" / "graph.nnef").read_text()


def run_kernel(kernel):
    builder = GraphBuilder()
    y = builder.wire(kernel, builder.call("neg", builder.input("x", X.shape)))
    return builder.build({"y": y}).run({"x": X})["y"]


@pytest.mark.parametrize(
    ("kernel", "found"), [(lambda x: x[0], r"float32\[3\]"), (lambda x: None, "None")]
)
def test_a_kernel_that_breaks_its_declaration_is_named(kernel, found):
    with pytest.raises(NnefError, match=rf"tensor 'y'.*returned {found}.*as float32\[2, 3\]"):
        run_kernel(kernel)


def test_a_kernel_cannot_change_its_input():
    with pytest.raises(ValueError, match="read-only"):
        run_kernel(lambda x: np.negative(x, out=x))


def test_a_kernels_exception_keeps_its_identity():
    failure = KeyError("rate")

    def fail(x):
        raise failure

    with pytest.raises(KeyError) as raised:
        run_kernel(fail)
    assert raised.value is failure


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda r: Registry("my-ops"), "cannot name a registry"),
        (lambda r: r.register_binary("cube", np.add), "already has an operator 'cube'"),
        (lambda r: r.register_binary("x; y", np.add), "cannot name an operator"),
        (lambda r: r.register_binary("length_of", np.add), "function of NNEF itself"),
        (lambda r: r.register_dumper(Scale, dump_scale), "already has a dumper for Scale"),
        (lambda r: r.register_primitive("p", "x: float", load_scale), "column 4.*expected.*a type"),
        (lambda r: r.register_primitive("p", "k: scalar, k: scalar", load_scale), "declared twice"),
        (lambda r: r.register_kernel("p", "k: scalar", abs), "takes no tensor"),
        (lambda r: Parameter("k", "integer", 0.5), "default of parameter 'k' must be integer"),
        (lambda r: r.register_fragment("fragment f() -> (y: scalar);"), "has no body"),
        (lambda r: nnef.standard().register_binary("mine", np.add), "built in"),
    ],
)
def test_mistakes_are_refused_when_they_are_made(mistake, message, acme):
    with pytest.raises(NnefError, match=message):
        mistake(acme)


def test_a_loader_that_fails_or_returns_nothing_is_located(write_model):
    registry = Registry("acme")
    registry.register_primitive("forgets", "x: tensor<scalar>", lambda builder, arguments: None)
    registry.register_primitive("fails", "x: tensor<scalar>", lambda builder, a: a["axis"])
    with pytest.raises(NnefError, match=r"line 3, column 5: forgets: its loader must return"):
        nnef.load(write_model("y = forgets(x);", header=ACME), [registry])
    with pytest.raises(NnefError, match="line 3, column 5: fails: KeyError") as raised:
        nnef.load(write_model("y = fails(x);", header=ACME), [registry])
    assert isinstance(raised.value.__cause__, KeyError)
