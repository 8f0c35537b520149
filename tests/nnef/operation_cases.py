"""For each built-in operator, a generator of random graphs that another runtime can also run."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

BORDERS = ["reflect", "reflect-even", "replicate"]


@dataclass
class Case:
    body: str
    feeds: dict
    oracle: str = "khronos"
    # What the oracle runs instead, in operations that it has, when it lacks the one under test.
    equivalent: str | None = None
    outputs: str = "y"


STANDARD, TRACT_CORE = {}, {}


def cases(table, names):
    def register(generator):
        for name in names.split():
            table.setdefault(name, []).append(generator)
        return generator

    return register


def integers(rng, low, high, count):
    return rng.integers(low, high + 1, count).tolist()


def integer(rng, low, high):
    return integers(rng, low, high, 1)[0]


def pick(rng, *choices):
    return choices[integer(rng, 0, len(choices) - 1)]


def flag(rng):
    return pick(rng, "true", "false")


def floats(rng, shape, low=-2.0, high=2.0):
    return rng.uniform(low, high, shape).astype(np.float32)


def any_shape(rng, least=1, most=4):
    return integers(rng, 1, 4, integer(rng, least, most))


def narrowed(rng, shape):
    """A shape that broadcasts to `shape`: some extents become 1 and the last may be left out."""
    return [pick(rng, n, n, 1) for n in shape[: integer(rng, 1, len(shape))]]


def some_axes(rng, rank):
    return sorted(rng.permutation(rank)[: integer(rng, 1, rank)].tolist())


def pairs(rng, count, low=0, high=2):
    return [tuple(integers(rng, low, high, 2)) for _ in range(count)]


def geometry(rng, rank):
    """Window arguments for `rank` axes of 5 or more."""
    padding = pick(rng, [], *[pairs(rng, rank)] * 2)
    stride, dilation = (integers(rng, 1, most, rank) for most in (3, 2))
    return {"padding": padding, "stride": stride, "dilation": dilation}


def written(arguments):
    return ", ".join(f"{name} = {value!r}" for name, value in arguments.items())


@cases(STANDARD, "abs atan asinh ceil copy cos cosh exp floor gelu neg relu sigmoid sign silu sin")
@cases(STANDARD, "sinh softplus sqr tanh")
def unary(rng, op):
    return Case(f"y = {op}(x);", {"x": floats(rng, any_shape(rng))})


@cases(STANDARD, "acos asin atanh log log2 rcp rsqr rsqrt sqrt tan acosh")
def unary_on_its_domain(rng, op):
    return Case(f"y = {op}(x);", {"x": floats(rng, any_shape(rng), 0.1, 0.9) + (op == "acosh")})


@cases(STANDARD, "round floor ceil sign")
def halves(rng, op):
    x = np.float32([*rng.integers(-9, 9, 12) / 2, 0.49999997, 8388609])
    if op == "round":  # Both oracles round negative halves down, against the specification.
        x[x < 0] += 0.125
    return Case(f"y = {op}(x);", {"x": x}, pick(rng, "khronos", "tract"))


@cases(STANDARD, "elu leaky_relu selu softabs")
def activation(rng, op):
    names = {"selu": ["alpha", "lambda"], "softabs": ["epsilon"]}.get(op, ["alpha"])
    arguments = written({name: round(rng.uniform(0.1, 2), 3) for name in names})
    return Case(f"y = {op}(x, {arguments});", {"x": floats(rng, any_shape(rng))})


@cases(STANDARD, "add sub mul div pow min max lt gt le ge eq ne")
def binary(rng, op):
    shape = any_shape(rng)
    a, b = (floats(rng, narrowed(rng, shape), 0.6, 3).round() for _ in range(2))
    return Case(f"y = {op}(a, b);", {"a": a, "b": b}, "tract")


@cases(STANDARD, "add sub mul div min max")
def binary_on_integers(rng, op):
    a, b = rng.integers(-20, 20, (3, 4)), rng.choice([-7, -2, 1, 3], 3)
    return Case(f"y = {op}(a, b);", {"a": a, "b": b}, "tract")


@cases(STANDARD, "and or not")
def logic(rng, op):
    shape = any_shape(rng)
    feeds = {name: floats(rng, shape) > 0 for name in ("a" if op == "not" else "ab")}
    return Case(f"y = {op}({', '.join(feeds)});", feeds)


@cases(STANDARD, "select")
def select(rng, op):
    shape = any_shape(rng)
    c, a, b = (floats(rng, narrowed(rng, shape)) for _ in range(3))
    return Case("y = select(c, a, b);", {"c": c > 0, "a": a, "b": b}, "tract")


@cases(STANDARD, "clamp prelu")
def with_tensor_bounds(rng, op):
    shape = any_shape(rng)
    feeds = {"x": floats(rng, shape), "a": floats(rng, [pick(rng, n, 1) for n in shape])}
    return Case(f"y = {op}(x, a{', 0.5' if op == 'clamp' else ''});", feeds)


@cases(STANDARD, "add_n")
def add_n(rng, op):
    shape = any_shape(rng)
    feeds = {name: floats(rng, shape) for name in "abcd"[: integer(rng, 1, 4)]}
    return Case(f"y = add_n([{', '.join(feeds)}]);", feeds)


@cases(STANDARD, "copy_n")
def copy_n(rng, op):
    return Case("[a, b] = copy_n(x, times = 2); y = mul(a, b);", {"x": floats(rng, any_shape(rng))})


@cases(STANDARD, "constant external variable")
def constant(rng, op):
    # Every saved copy holds the constant as a variable, which the oracle then reads.
    shape = any_shape(rng)
    values = floats(rng, pick(rng, 1, math.prod(shape))).tolist()
    body = f"c = constant<scalar>(shape = {shape}, value = {values}); y = add(x, c);"
    return Case(body, {"x": floats(rng, shape)})


@cases(STANDARD, "cast")
def cast(rng, op):
    x = floats(rng, any_shape(rng), -5, 5)
    x = pick(rng, x, x.astype(np.int64), x > 0)
    return Case(f"y = cast<{pick(rng, 'scalar', 'integer', 'logical')}>(x);", {"x": x})


@cases(STANDARD, "sum_reduce mean_reduce min_reduce max_reduce any_reduce all_reduce")
def reduction(rng, op):
    x = floats(rng, any_shape(rng))
    extra = f", normalize = {flag(rng)}" if op == "sum_reduce" else ""
    body = f"y = {op}(x, axes = {some_axes(rng, x.ndim)}{extra});"
    return Case(body, {"x": x > 0 if op[0] == "a" else x}, "tract" if extra else "khronos")


@cases(STANDARD, "argmin_reduce argmax_reduce softmax")
def along_one_axis(rng, op):
    x = floats(rng, any_shape(rng)).round()
    return Case(f"y = {op}(x, axes = [{integer(rng, 0, x.ndim - 1)}]);", {"x": x})


@cases(STANDARD, "softmax")
def softmax(rng, op):
    x = floats(rng, any_shape(rng), -50, 50)
    axes = some_axes(rng, x.ndim)
    equivalent = f"e = exp(x - max_reduce(x, axes = {axes})); y = e / sum_reduce(e, axes = {axes});"
    return Case(f"y = softmax(x, axes = {axes});", {"x": x}, equivalent=equivalent)


@cases(STANDARD, "moments")
def moments(rng, op):
    x = floats(rng, any_shape(rng))
    return Case(f"y, z = moments(x, axes = {some_axes(rng, x.ndim)});", {"x": x}, outputs="y, z")


@cases(STANDARD, "l1_normalization l2_normalization")
def norm(rng, op):
    x = floats(rng, any_shape(rng))
    arguments = {"axes": some_axes(rng, x.ndim), "bias": pick(rng, 0.0, 0.3), "epsilon": 0.9}
    return Case(f"y = {op}(x, {written(arguments)});", {"x": x})


@cases(STANDARD, "local_response_normalization local_mean_normalization")
@cases(STANDARD, "local_variance_normalization local_contrast_normalization")
def local_norm(rng, op):
    x = floats(rng, any_shape(rng, 2))
    extra = {"response": {"alpha": 0.3, "beta": 0.75, "bias": 2.0}, "mean": {}}
    arguments = extra.get(op.split("_")[1], {"bias": 0.1, "epsilon": 0.5})
    return Case(
        f"y = {op}(x, {written({'size': integers(rng, 1, 3, x.ndim), **arguments})});", {"x": x}
    )


@cases(STANDARD, "batch_normalization")
def batch_normalization(rng, op):
    x = floats(rng, any_shape(rng, 2))
    feeds = {"x": x} | {name: floats(rng, (1, x.shape[1]), 0.1, 2) for name in "mvos"}
    return Case("y = batch_normalization(x, m, v, o, s, epsilon = 0.01);", feeds, "tract")


@cases(STANDARD, "linear_quantize logarithmic_quantize min_max_linear_quantize")
@cases(STANDARD, "zero_point_linear_quantize")
def quantize(rng, op):
    signs = f", signed = {flag(rng)}, symmetric = {flag(rng)}" if op[0] in "mz" else ""
    bounds = {"lo": "1.5", "ze": "2, 0.11"}.get(op[:2], "-1.0, 1.5")
    bits = integer(rng, 2, 5)
    body = f"y = {op}(x, {bounds}, bits = {bits}{signs});"
    equivalent = None
    if op == "zero_point_linear_quantize" and "signed = true" in signs:
        # Khronos's parser misreads the negative bound in its own definition.
        top = 2.0 ** (bits - 1) - 1
        bottom = -top - ("symmetric = false" in signs)
        equivalent = f"y = (clamp(round(x / 0.11) + 2.0, {bottom}, {top}) - 2.0) * 0.11;"
    return Case(body, {"x": floats(rng, any_shape(rng))}, equivalent=equivalent)


@cases(STANDARD, "reshape")
def reshape(rng, op):
    x = floats(rng, any_shape(rng, 2))
    start = integer(rng, 0, x.ndim - 1)
    count = integer(rng, 1, x.ndim - start)
    shape = pick(rng, [-1], [0, -1], [1, -1, 1], list(x.shape[start : start + count][::-1]))
    arguments = {"shape": shape, "axis_start": start, "axis_count": count}
    return Case(f"y = reshape(x, {written(arguments)});", {"x": x})


@cases(STANDARD, "squeeze unsqueeze")
def squeeze(rng, op):
    shape = any_shape(rng, 2)
    axes = some_axes(rng, len(shape))[: len(shape) - 1]
    if op == "squeeze":
        shape = [1 if axis in axes else n for axis, n in enumerate(shape)]
    return Case(f"y = {op}(x, axes = {axes});", {"x": floats(rng, shape)})


@cases(STANDARD, "transpose")
def transpose(rng, op):
    x = floats(rng, any_shape(rng))
    axes = rng.permutation(integer(rng, 1, x.ndim)).tolist()
    return Case(f"y = transpose(x, axes = {axes});", {"x": x})


@cases(STANDARD, "concat stack")
def join(rng, op):
    shape = any_shape(rng)
    axis = integer(rng, 0, len(shape) - (op == "concat"))
    other = [n + (op == "concat" and i == axis) for i, n in enumerate(shape)]
    feeds = {"a": floats(rng, shape), "b": floats(rng, other)}
    return Case(f"y = {op}([a, b, a], axis = {axis});", feeds, "tract")


@cases(STANDARD, "split unstack")
def split(rng, op):
    shape, ratios = any_shape(rng, 2), integers(rng, 1, 3, 2)
    axis = integer(rng, 0, len(shape) - 1)
    shape[axis] = sum(ratios) * integer(rng, 1, 2) if op == "split" else 2
    extra = f", ratios = {ratios}" if op == "split" else ""
    body = f"[y, z] = {op}(x, axis = {axis}{extra});"
    return Case(body, {"x": floats(rng, shape)}, "khronos" if extra else "tract", outputs="y, z")


@cases(STANDARD, "slice")
def slicing(rng, op):
    x = floats(rng, integers(rng, 6, 8, integer(rng, 1, 3)))
    axes = some_axes(rng, x.ndim)
    forms = [(1, 0, 1), (0, -1, 1), (-4, 20, 1)], [(1, 5, 2), (0, -1, 3), (4, 1, -1), (-1, 0, -2)]
    form = pick(rng, *forms)
    begin, end, stride = map(list, zip(*(pick(rng, *form) for _ in axes), strict=True))
    arguments = {"axes": axes, "begin": begin, "end": end, "stride": stride}
    return Case(f"y = slice(x, {written(arguments)});", {"x": x})


@cases(STANDARD, "tile")
def tile(rng, op):
    x = floats(rng, any_shape(rng))
    return Case(f"y = tile(x, repeats = {integers(rng, 1, 3, x.ndim)});", {"x": x})


@cases(STANDARD, "pad")
def pad(rng, op):
    x = floats(rng, integers(rng, 4, 6, integer(rng, 1, 3)))
    border = pick(rng, "constant", *BORDERS)
    arguments = {"padding": pairs(rng, x.ndim, -1, 3), "border": border, "value": 1.5}
    return Case(f"y = pad(x, {written(arguments)});", {"x": x})


@cases(STANDARD, "gather")
def gather(rng, op):
    x = floats(rng, any_shape(rng, 1, 3))
    axis = integer(rng, 0, x.ndim - 1)
    indices = rng.integers(0, x.shape[axis], any_shape(rng, 1, 2))
    return Case(f"y = gather(x, i, axis = {axis});", {"x": x, "i": indices})


@cases(STANDARD, "matmul")
def matmul(rng, op):
    batch, (m, k, n) = any_shape(rng, 0, 2), integers(rng, 1, 5, 3)
    ta, tb = flag(rng), flag(rng)
    a = floats(rng, [pick(rng, size, 1) for size in batch] + ([k, m] if ta == "true" else [m, k]))
    b = floats(rng, batch + ([n, k] if tb == "true" else [k, n]))
    return Case(
        f"y = matmul(a, b, transposeA = {ta}, transposeB = {tb});", {"a": a, "b": b}, "tract"
    )


@cases(STANDARD, "linear")
def linear(rng, op):
    m, k, n = integers(rng, 1, 5, 3)
    feeds = {"x": floats(rng, (m, k)), "w": floats(rng, (n, k)), "b": floats(rng, (1, n))}
    return Case("y = linear(x, w, b);", feeds)


def convolution_feeds(rng, is_reverse):
    rank, groups = integer(rng, 1, 3), integer(rng, 1, 3)
    inputs, outputs = (n * groups for n in integers(rng, 1, 2, 2))
    channels = [inputs, outputs // groups] if is_reverse else [outputs, inputs // groups]
    feeds = {
        "x": floats(rng, [integer(rng, 1, 2), inputs, *integers(rng, 5, 7, rank)]),
        "w": floats(rng, channels + integers(rng, 1, 3, rank), -1, 1),
        "b": floats(rng, (1, outputs)),
    }
    return feeds, rank, 0 if inputs == outputs == groups else groups


@cases(STANDARD, "conv deconv")
def convolution(rng, op):
    feeds, rank, groups = convolution_feeds(rng, op == "deconv")
    arguments = geometry(rng, rank) | {"groups": groups}
    if not arguments["padding"]:
        # Where the stride skips elements, Khronos pads negatively and tract does not.
        arguments["stride"] = list(map(min, arguments["stride"], feeds["w"].shape[2:]))
    return Case(f"y = {op}(x, w, b, {written(arguments)});", feeds)


@cases(STANDARD, "conv")
def convolution_on_tract(rng, op):
    feeds, rank, groups = convolution_feeds(rng, False)
    arguments = geometry(rng, rank) | {"groups": groups}
    return Case(f"y = conv(x, w, b, {written(arguments)});", feeds, "tract")


@cases(STANDARD, "conv")
def convolution_with_border(rng, op):
    feeds, rank, groups = convolution_feeds(rng, False)
    padding, border = pairs(rng, rank), pick(rng, *BORDERS)
    shared = geometry(rng, rank) | {"groups": groups}
    ours = written(shared | {"padding": padding, "border": border})
    equivalent = (
        f"p = pad(x, padding = {[(0, 0)] * 2 + padding}, border = '{border}');"
        f"y = conv(p, w, b, {written(shared | {'padding': [(0, 0)] * rank})});"
    )
    return Case(f"y = conv(x, w, b, {ours});", feeds, equivalent=equivalent)


@cases(STANDARD, "deconv")
def deconvolution_with_border(rng, op):
    feeds, rank, groups = convolution_feeds(rng, True)
    border = pick(rng, *BORDERS)
    shared = geometry(rng, rank) | {"groups": groups, "padding": pairs(rng, rank)}
    wider = [(p + 4 * s, q + 4 * s) for (p, q), s in zip(shared["padding"], shared["stride"])]  # noqa: B905
    equivalent = (
        f"p = pad(x, padding = {[(0, 0)] * 2 + [(4, 4)] * rank}, border = '{border}');"
        f"y = deconv(p, w, b, {written(shared | {'padding': wider})});"
    )
    body = f"y = deconv(x, w, b, border = '{border}', {written(shared)});"
    return Case(body, feeds, equivalent=equivalent)


@cases(STANDARD, "deconv")
def deconvolution_with_output_shape(rng, op):
    feeds = {"x": floats(rng, (1, 2, 4)), "w": floats(rng, (2, 3, 3))}
    padding, extent = pick(rng, ([(1, 1)], integer(rng, 10, 12)), ([], integer(rng, 10, 12)))
    arguments = {"stride": [3], "padding": padding, "output_shape": [1, 3, extent]}
    return Case(f"y = deconv(x, w, {written(arguments)});", feeds)


@cases(STANDARD, "separable_conv separable_deconv")
def separable(rng, op):
    channels, others = integers(rng, 1, 3, 2)
    feeds = {
        "x": floats(rng, (1, channels if op == "separable_conv" else others, 6, 5)),
        "plane": floats(rng, (channels, 1, 3, 2)),
        "point": floats(rng, (others, channels, 1, 1)),
    }
    arguments = geometry(rng, 2) | {"padding": pairs(rng, 2)}
    return Case(f"y = {op}(x, plane, point, 0.5, {written(arguments)});", feeds)


def pool_arguments(rng, rank):
    size = integers(rng, 2, 3, rank)
    arguments = {
        "size": size,
        **geometry(rng, rank),
        "padding": pick(rng, [], pairs(rng, rank, 0, 1)),
    }
    if not arguments["padding"]:
        arguments["stride"] = list(map(min, arguments["stride"], size))
    return arguments


@cases(STANDARD, "avg_pool box max_pool rms_pool")
def pool(rng, op):
    x = floats(rng, integers(rng, 5, 7, integer(rng, 1, 4)))
    arguments = pool_arguments(rng, x.ndim) | {"border": pick(rng, "constant", "ignore")}
    extra = f", normalize = {flag(rng)}" if op == "box" else ""
    return Case(f"y = {op}(x, {written(arguments)}{extra});", {"x": x})


@cases(STANDARD, "avg_pool max_pool")
def wide_pool(rng, op):
    arguments = {"size": [1, 1, 17], "padding": [(0, 0), (0, 0), (2, 3)], "border": "ignore"}
    arguments |= {"stride": [1, 1, integer(rng, 1, 3)], "dilation": [1, 1, integer(rng, 1, 2)]}
    return Case(f"y = {op}(x, {written(arguments)});", {"x": floats(rng, (1, 2, 40))})


@cases(STANDARD, "avg_pool box max_pool")
def pool_with_border(rng, op):
    x = floats(rng, integers(rng, 5, 7, integer(rng, 1, 3)))
    shared, padding = pool_arguments(rng, x.ndim), pairs(rng, x.ndim)
    border = pick(rng, *BORDERS)
    equivalent = (
        f"p = pad(x, padding = {padding}, border = '{border}');"
        f"y = {op}(p, {written(shared | {'padding': [(0, 0)] * x.ndim})});"
    )
    body = f"y = {op}(x, {written(shared | {'padding': padding, 'border': border})});"
    return Case(body, {"x": x}, equivalent=equivalent)


@cases(STANDARD, "debox")
def debox(rng, op):
    x = floats(rng, integers(rng, 3, 5, integer(rng, 1, 3)))
    arguments = pool_arguments(rng, x.ndim) | {"border": pick(rng, "constant", "ignore")}
    call = f"debox(x, {written(arguments)}"
    if pick(rng, True, False):
        return Case(f"y = {call});", {"x": x})
    # Neither runtime applies debox's own "normalize".
    equivalent = f"y = {call}) / {math.prod(arguments['size'])}.0;"
    return Case(f"y = {call}, normalize = true);", {"x": x}, equivalent=equivalent)


def window_places(size, stride):
    """Statements that stack, as channels "s", what each place of a window sees of a 7 x 7 "x"."""
    slices = []
    for begin in itertools.product(*map(range, size)):
        end = [7 - k + 1 + at for k, at in zip(size, begin, strict=True)]
        slices.append(
            f"slice(x, axes = [2, 3], begin = {list(begin)}, end = {end}, stride = {stride})"
        )
    return f"s = concat([{', '.join(slices)}], axis = 1);"


@cases(STANDARD, "argmax_pool max_pool_with_index sample desample")
def indexed_pool(rng, op):
    size, stride = integers(rng, 2, 3, 2), integers(rng, 1, 2, 2)
    places = math.prod(size)
    window = written({"size": [1, 1, *size], "stride": [1, 1, *stride], "padding": [(0, 0)] * 4})
    feeds = {"x": floats(rng, (2, 1, 7, 7))}
    found = window_places(size, stride) + "i = argmax_reduce(s, axes = [1]);"
    if op == "argmax_pool":
        return Case(f"y = argmax_pool(x, {window});", feeds, equivalent=found.replace("i =", "y ="))
    largest = "y = max_reduce(s, axes = [1]);"
    if op == "max_pool_with_index":
        return Case(f"y, i = {op}(x, {window});", feeds, equivalent=found + largest, outputs="y, i")
    small = [(7 - k) // step + 1 for k, step in zip(size, stride, strict=True)]
    feeds["i"] = rng.integers(0, places, [2, 1, *small] if op == "sample" else (2, 1, 7, 7))
    numbers = f"constant(shape = [1, {places}, 1, 1], value = {list(map(float, range(places)))})"
    chosen = f"f = cast<scalar>(i); m = select(eq(f, {numbers}), 1.0, 0.0);"
    if op == "sample":
        equivalent = window_places(size, stride) + chosen + "y = sum_reduce(s * m, axes = [1]);"
    else:
        ones = f"constant(shape = {[places, 1, *size]}, value = {np.eye(places).ravel().tolist()})"
        spread = f"deconv(x * m, {ones}, stride = {stride}, padding = [(0, 0), (0, 0)])"
        equivalent = f"{chosen} y = {spread};"
    return Case(f"y = {op}(x, i, {window});", feeds, equivalent=equivalent)


@cases(STANDARD, "area_downsample nearest_downsample nearest_upsample")
def resample(rng, op):
    factor = integers(rng, 1, 3, integer(rng, 1, 3))
    x = floats(rng, [2, 2] + [n * integer(rng, 1, 3) for n in factor])
    return Case(f"y = {op}(x, factor = {factor});", {"x": x})


@cases(STANDARD, "multilinear_upsample")
def upsample_on_tract(rng, op):
    x = floats(rng, [1, 2, *integers(rng, 2, 4, integer(rng, 1, 3))])
    method = pick(rng, "symmetric", "asymmetric", "aligned")
    arguments = {"factor": integers(rng, 1, 4, x.ndim - 2), "method": method}
    body = f"y = {op}(x, {written(arguments)});"
    return Case(body, {"x": x}, "tract", equivalent=body)  # tract keeps it in tract_core.


@cases(STANDARD, "multilinear_upsample")
def upsample_on_khronos(rng, op):
    x = floats(rng, [1, 2, *integers(rng, 2, 4, integer(rng, 1, 2))])
    method, border = pick(rng, "symmetric", "asymmetric"), pick(rng, "constant", "replicate")
    arguments = {"factor": [2] * (x.ndim - 2), "method": method, "border": border}
    return Case(f"y = {op}(x, {written(arguments)});", {"x": x})


def on_tract(body, outputs="y", equivalent=None, **feeds):
    return Case(body, feeds, "tract", equivalent, outputs)


@cases(TRACT_CORE, "recip square tract_core_erf tract_core_hard_swish tract_core_silu")
@cases(TRACT_CORE, "tract_core_round_even")
def tract_unary(rng, op):
    x = floats(rng, any_shape(rng), -4, 4)
    return on_tract(f"y = {op}(x);", x=(x * 2).round() / 2 if "round" in op else x)


@cases(TRACT_CORE, "tract_core_gelu_approx")
def gelu_approx(rng, op):
    return on_tract(f"y = {op}(x, fast_impl = {flag(rng)});", x=floats(rng, any_shape(rng)))


@cases(TRACT_CORE, "tract_core_gelu_exact")
def gelu_exact(rng, op):
    equivalent = "y = (tract_core_erf(x / 1.41421356) + 1.0) * x / 2.0;"
    return on_tract(f"y = {op}(x);", equivalent=equivalent, x=floats(rng, any_shape(rng)))


@cases(TRACT_CORE, "tract_core_pow_const")
def pow_const(rng, op):
    body = f"y = {op}(x, exponent = {pick(rng, 2.0, -0.5, 3.25)});"
    return on_tract(body, x=floats(rng, any_shape(rng), 0.1, 2))


@cases(TRACT_CORE, "tract_core_is_inf tract_core_is_nan")
def special_floats(rng, op):
    extra = f", detect_positive = {flag(rng)}, detect_negative = {flag(rng)}" * ("inf" in op)
    return on_tract(f"y = {op}(x{extra});", x=np.float32([1, np.inf, -np.inf, np.nan]))


@cases(TRACT_CORE, "tract_core_bitand tract_core_bitor tract_core_bitxor tract_shl tract_shr")
@cases(TRACT_CORE, "tract_core_bitnot tract_core_xor")
def bits(rng, op):
    a, b = rng.integers(-99, 99, (3, 4)), rng.integers(0, 5, 3)
    if op == "tract_core_xor":
        a, b = a > 0, b > 2
    return on_tract(f"y = {op}(a{'' if 'not' in op else ', b'});", a=a, b=b)


@cases(TRACT_CORE, "tract_core_cast tract_core_external")
def tract_cast(rng, op):
    source = pick(rng, np.float32, np.float64, np.float16, np.int32, np.int16)
    target = pick(rng, "f16", "f32", "f64", "i8", "u8", "i16", "i32", "i64", "u32", "bool")
    x = floats(rng, 12, -300, 300).astype(source)
    return on_tract(f"y = tract_core_cast(x, to = '{target}');", x=x)


@cases(TRACT_CORE, "tract_core_shape_of tract_core_broadcast")
def broadcast(rng, op):
    shape = any_shape(rng)
    a = floats(rng, narrowed(rng, shape[::-1])[::-1])
    extents = ", ".join(f"s[{axis}]" for axis in range(len(shape)))
    body = f"s = tract_core_shape_of(b); y = tract_core_broadcast(a, shape = [{extents}]);"
    return on_tract(body, a=a, b=floats(rng, shape))


@cases(TRACT_CORE, "tract_core_range")
def tract_range(rng, op):
    bounds = pick(rng, "0, 7, 2", "9, 1, -3", "0.5, 3.0, 0.75", "2, 6, 1")
    return on_tract(
        f"r = {op}({bounds}); y = x + tract_core_cast(r, to = 'f32');", x=floats(rng, 1)
    )


@cases(TRACT_CORE, "tract_core_argmax_reduce_last tract_core_argmin_reduce_last")
@cases(TRACT_CORE, "tract_core_product_reduce tract_core_softmax tract_core_log_softmax")
def tract_reduction(rng, op):
    x = floats(rng, any_shape(rng)).round()
    return on_tract(f"y = {op}(x, axes = [{integer(rng, 0, x.ndim - 1)}]);", x=x)


@cases(TRACT_CORE, "tract_core_cumsum tract_core_rms_norm tract_core_scaled_rms_norm")
@cases(TRACT_CORE, "tract_core_downsample tract_core_topk tract_core_dyn_slice")
def tract_along_an_axis(rng, op):
    x = floats(rng, integers(rng, 3, 6, integer(rng, 1, 3)))
    axis = integer(rng, 0, x.ndim - 1)
    arguments = {
        "cumsum": f"exclusive = {flag(rng)}, reverse = {flag(rng)}",
        "rms_norm": "eps = 0.01",
        "scaled_rms_norm": "scale = s, eps = 0.01",
        "downsample": "stride = {}, modulo = {}".format(
            *pick(rng, (2, 0), (3, 1), (-1, 0), (-2, 0))
        ),
        "topk": f"k = tract_core_cast([2], to = 'i64'), largest = {flag(rng)}",
        "dyn_slice": "start = 1, end = 3, len = 2",
    }[op.removeprefix("tract_core_")]
    outputs = "y, z" if "topk" in op else "y"
    body = f"({outputs}) = {op}(x, axis = {axis}, {arguments});".replace("(y)", "y")
    return on_tract(body, outputs, x=x.round() if "topk" in op else x, s=floats(rng, x.shape[axis]))


@cases(TRACT_CORE, "tract_core_gather tract_core_gather_elements tract_core_scatter_elements")
def tract_elements(rng, op):
    x = floats(rng, any_shape(rng, 1, 3))
    axis = integer(rng, 0, x.ndim - 1)
    i = rng.integers(-x.shape[axis], x.shape[axis], [integer(rng, 1, n) for n in x.shape])
    extra = f", u, reduction = '{pick(rng, 'none', 'add', 'mul', 'min', 'max')}'" * (
        "scatter" in op
    )
    return on_tract(f"y = {op}(x, i{extra}, axis = {axis});", x=x, i=i, u=floats(rng, i.shape))


@cases(TRACT_CORE, "tract_core_gather_nd tract_core_scatter_nd")
def tract_nd(rng, op):
    x, depth = floats(rng, (3, 3, 3, 2)), integer(rng, 1, 2)
    i = rng.integers(0, 3, (3, 2, depth))
    if op == "tract_core_gather_nd":
        return on_tract(f"y = {op}(x, i, batch_dims = {integer(rng, 0, 1)});", x=x, i=i)
    body = f"y = {op}(x, i, u, reduction = '{pick(rng, 'none', 'add', 'max')}');"
    return on_tract(body, x=x, i=i, u=floats(rng, (3, 2, *x.shape[depth:])))


@cases(TRACT_CORE, "tract_core_one_hot")
def one_hot(rng, op):
    body = f"y = {op}(i, axis = {integer(rng, 0, 2)}, dim = 4, value_off = -1.0, value_on = 2.0);"
    return on_tract(body, i=rng.integers(-4, 4, (2, 3)))


@cases(TRACT_CORE, "tract_core_trilu")
def trilu(rng, op):
    body = f"y = {op}(x, k, upper = {flag(rng)});"
    return on_tract(body, x=floats(rng, any_shape(rng, 2)), k=np.array(integer(rng, -2, 2)))


@cases(TRACT_CORE, "tract_core_einsum")
def einsum(rng, op):
    equation = pick(rng, "ij,jk->ik", "bij,bkj->kbi", "abc,cbd->ad", "ab,b->ba", "bij,jk->bik")
    extents = {letter: integer(rng, 1, 4) for letter in "abcdijk"}
    a, b = (floats(rng, [extents[n] for n in term]) for term in equation.split("->")[0].split(","))
    return on_tract(f"y = {op}([a, b], expr = '{equation}', acc = 'f32', output = '');", a=a, b=b)


@cases(TRACT_CORE, "tract_core_resize")
def resize(rng, op):
    target = pick(
        rng,
        {"scales": [1.0, 1.0, pick(rng, 0.5, 1.5, 2.0), pick(rng, 0.75, 1.25, 3.0)]},
        {"sizes": [1, 2, *integers(rng, 1, 9, 2)]},
    )
    coordinates = pick(rng, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    arguments = target | {
        "coord_transformer": coordinates,
        "interpolator": pick(rng, "nearest", "linear", "cubic"),
        "nearest_mode": pick(rng, "floor", "round_prefer_ceil"),
    }
    return on_tract(
        f"y = {op}(x, {written(arguments)});", x=floats(rng, (1, 2, 4, pick(rng, 4, 8)))
    )


@cases(TRACT_CORE, "deconv")
def tract_deconvolution(rng, op):
    feeds, rank, groups = convolution_feeds(rng, False)
    arguments = geometry(rng, rank) | {"groups": groups or feeds["x"].shape[1]}
    if not arguments["padding"]:  # tract then wants windows that overlap.
        feeds["w"] = floats(rng, feeds["w"].shape[:2] + (4,) * rank, -1, 1)
    return on_tract(f"y = deconv(x, w, b, {written(arguments)});", **feeds)
