"""Torch's tensors and TVM's objects, seen from Java in a process of their own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_torch_tensors_and_tvm_objects_from_java():
    program = Path(__file__).with_name("FrameworkValues.java")
    done = subprocess.run(
        [sys.executable, "-m", "packcall", "java", str(program)],
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        "transposed: float32 [0.0, 2.0, 1.0, 3.0]",
        "shared: [9.0, 0.0]",
        "bfloat16: bfloat16 [1.5, -2.0] torch.bfloat16",
        "hinted: [2.0, 4.0]",
        "relax.attrs.Pool2DAttrs: Pool[poolSize=[2, 3], layout=NCHW, ceilMode=false]",
        "attrs: true, equal after JSON: true",
    ]
