"""Runs models on tract or Khronos's interpreter, one request a line.

It is a process of its own because both abort on some inputs.
"""

import json
import re
import sys
from pathlib import Path

import nnef
import numpy as np
import tract

# Khronos's interpreter has kernels for the rest, and expands these by the standard's definitions.
LOWERED = """
add_n area_downsample batch_normalization clamp copy_n l1_normalization l2_normalization
linear_quantize local_contrast_normalization local_mean_normalization local_response_normalization
local_variance_normalization logarithmic_quantize min_max_linear_quantize moments nearest_downsample
nearest_upsample prelu rms_pool separable_conv separable_deconv softabs zero_point_linear_quantize
"""


def run_tract(model, inputs):
    runnable = tract.nnef().load(model).into_runnable()
    return [output.to_numpy() for output in runnable.run(inputs)]


def run_khronos(model, inputs):
    narrowed = [x.astype(np.int32) if x.dtype == np.int64 else x for x in inputs]
    own = re.findall(r"fragment (\w+)", Path(model, "graph.nnef").read_text())
    with nnef.Session(model, lowered=LOWERED.split() + own) as session:
        return [np.array(output) for output in session(*narrowed)]


def parse_khronos(model, inputs):
    nnef.infer_shapes(nnef.load_graph(model))
    return []


def export_tract(model, inputs):
    typed = tract.onnx().load(model).into_model()
    tract.nnef().write_model_to_dir(typed, Path(model).with_suffix(""))
    return []


if __name__ == "__main__":
    for line in sys.stdin:
        action, model, arrays = json.loads(line)
        try:
            with np.load(arrays) as stored:
                inputs = [stored[name] for name in stored.files]
            np.savez(arrays, *globals()[action](model, inputs))
            print(json.dumps(None), flush=True)
        except Exception as error:
            print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
