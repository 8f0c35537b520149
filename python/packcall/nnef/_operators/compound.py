"""The standard operations that are formulas over the others, written in NNEF."""

from .table import Table
from .windows import WINDOW_PARAMETERS

_T = "tensor<scalar>"
_WINDOW = "border = border, padding = padding, stride = stride, dilation = dilation"
_SEPARABLE = f"input: {_T}, plane_filter: {_T}, point_filter: {_T}, bias: {_T} = 0.0"
_FLOOR = "bias: scalar = 0.0, epsilon: scalar = 0.0"

STANDARD = Table(
    f"""
fragment clamp(x: {_T}, a: {_T}, b: {_T}) -> (y: {_T}) {{
    y = max(a, min(b, x));
}}

# Activations

fragment prelu(x: {_T}, alpha: {_T}) -> (y: {_T}) {{
    y = select(x >= 0.0, x, x * alpha);
}}
fragment leaky_relu(x: {_T}, alpha: scalar) -> (y: {_T}) {{
    y = prelu(x, alpha);
}}
fragment elu(x: {_T}, alpha: scalar = 1.0) -> (y: {_T}) {{
    y = select(x >= 0.0, x, exp(x) * alpha - alpha);
}}
fragment selu(x: {_T}, alpha: scalar = 1.67326319, lambda: scalar = 1.05070102) -> (y: {_T}) {{
    y = elu(x, alpha = alpha) * lambda;
}}
fragment silu(x: {_T}) -> (y: {_T}) {{
    y = sigmoid(x) * x;
}}
# The approximation that Khronos's runtime computes, not the form with erf.
fragment gelu(x: {_T}) -> (y: {_T}) {{
    y = sigmoid(x * 1.702) * x;
}}
fragment softabs(x: {_T}, epsilon: scalar) -> (y: {_T}) {{
    y = sqrt(x * x + epsilon);
}}

# Windows

fragment rms_pool(input: {_T}, size: integer[], {WINDOW_PARAMETERS}) -> (output: {_T}) {{
    mean_square = avg_pool(sqr(input), size = size, {_WINDOW});
    output = sqrt(mean_square);
}}
fragment max_pool_with_index(input: {_T}, size: integer[], {WINDOW_PARAMETERS})
    -> (output: {_T}, index: tensor<integer>) {{
    output = max_pool(input, size = size, {_WINDOW});
    index = argmax_pool(input, size = size, {_WINDOW});
}}
fragment separable_conv({_SEPARABLE}, {WINDOW_PARAMETERS}, groups: integer = 1)
    -> (output: {_T}) {{
    planes = conv(input, plane_filter, groups = 0, {_WINDOW});
    output = conv(planes, point_filter, bias, groups = groups);
}}
fragment separable_deconv(
    {_SEPARABLE}, {WINDOW_PARAMETERS}, output_shape: integer[] = [], groups: integer = 1
) -> (output: {_T}) {{
    planes = deconv(input, point_filter, groups = groups);
    output = deconv(planes, plane_filter, bias, groups = 0, output_shape = output_shape, {_WINDOW});
}}

# Normalisations

fragment moments(input: {_T}, axes: integer[]) -> (mean: {_T}, variance: {_T}) {{
    mean = mean_reduce(input, axes = axes);
    deviation = input - mean;
    variance = mean_reduce(sqr(deviation), axes = axes);
}}
# The factor comes first, so that it is folded when the statistics are constants.
fragment batch_normalization(
    input: {_T}, mean: {_T}, variance: {_T}, offset: {_T} = 0.0, scale: {_T} = 1.0,
    epsilon: scalar = 0.0
) -> (output: {_T}) {{
    factor = scale * rsqrt(variance + epsilon);
    output = (input - mean) * factor + offset;
}}
fragment l1_normalization(input: {_T}, axes: integer[], {_FLOOR}) -> (output: {_T}) {{
    norm = sum_reduce(abs(input), axes = axes);
    output = input / max(epsilon, norm + bias);
}}
fragment l2_normalization(input: {_T}, axes: integer[], {_FLOOR}) -> (output: {_T}) {{
    norm = sqrt(sum_reduce(input * input, axes = axes));
    output = input / max(epsilon, norm + bias);
}}
fragment local_response_normalization(
    input: {_T}, size: integer[], alpha: scalar = 1.0, beta: scalar = 0.5, bias: scalar = 1.0
) -> (output: {_T}) {{
    energy = avg_pool(sqr(input), size = size);
    output = input / pow(energy * alpha + bias, beta);
}}
fragment local_mean_normalization(input: {_T}, size: integer[]) -> (output: {_T}) {{
    output = input - avg_pool(input, size = size);
}}
fragment local_variance_normalization(input: {_T}, size: integer[], {_FLOOR}) -> (output: {_T}) {{
    output = input / max(epsilon, rms_pool(input, size = size) + bias);
}}
fragment local_contrast_normalization(input: {_T}, size: integer[], {_FLOOR}) -> (output: {_T}) {{
    output = local_variance_normalization(
        local_mean_normalization(input, size = size), size = size, bias = bias, epsilon = epsilon);
}}

# Rounding to the values that a quantised tensor could hold. The result is still floats.

fragment min_max_linear_quantize(
    x: {_T}, min: {_T}, max: {_T}, bits: integer, signed: logical = true, symmetric: logical = false
) -> (y: {_T}) {{
    steps = 2.0 ^ scalar(bits) - (2.0 if signed && symmetric else 1.0);
    width = max - min;
    y = round((clamp(x, min, max) - min) / width * steps) / steps * width + min;
}}
fragment linear_quantize(x: {_T}, min: {_T}, max: {_T}, bits: integer) -> (y: {_T}) {{
    y = min_max_linear_quantize(x, min, max, bits = bits, signed = false);
}}
fragment zero_point_linear_quantize(
    x: {_T}, zero_point: tensor<integer>, scale: {_T}, bits: integer, signed: logical,
    symmetric: logical
) -> (y: {_T}) {{
    highest = 2.0 ^ scalar(bits - integer(signed)) - 1.0;
    lowest = scalar(integer(symmetric)) - highest - 1.0 if signed else 0.0;
    zero = cast<scalar>(zero_point);
    y = (clamp(zero + round(x / scale), lowest, highest) - zero) * scale;
}}
fragment logarithmic_quantize(x: {_T}, max: {_T}, bits: integer) -> (y: {_T}) {{
    highest = ceil(log2(max));
    exponent = clamp(log2(abs(x)), highest + 1.0 - 2.0 ^ scalar(bits), highest);
    y = pow(2.0, round(exponent)) * sign(x);
}}
""",
    # tract lacks these, or ignores an argument of theirs, but it runs what they are made of.
    expanded=(
        *("elu", "gelu", "selu", "silu"),
        *("linear_quantize", "logarithmic_quantize"),
        *("min_max_linear_quantize", "zero_point_linear_quantize"),
    ),
)
