"""Tensors on a real GPU pass through Java untouched. It is the one test that may lack its tool."""

import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SETUP = """
import torch
kept = torch.arange(6, device="cuda").reshape(2, 3)
def make(dtype): return kept.to(getattr(torch, dtype)).T
def get(): return kept
def is_kept(tensor): return tensor is kept
def total(tensors): return sum(tensor.sum().item() for tensor in tensors)
def large(): return torch.ones(1 << 28, device="cuda")
def megabytes(): return torch.cuda.memory_allocated() >> 20
"""

SCRIPT = f"""
import sys, jpype, packcall
packcall.start_jvm()
builder = jpype.JClass("org.packcall.Python").builder()
py = (builder.workers(2) if sys.argv[1] == "workers" else builder).start()
py.exec_({SETUP!r})
def call(name, *args):
    return py.function("__main__", name).call(jpype.JObject[:](args))

print(call("is_kept", call("get")).asBoolean())
for dtype in ("float32", "bfloat16", "int64"):
    tensor = call("make", dtype).asNDArray()
    twice = call("total", jpype.JClass("java.util.List").of(tensor, tensor)).asDouble()
    print(tensor.dtype(), list(tensor.shape()), tensor.device(), int(twice))
try:
    tensor.asLongArray()
except jpype.JClass("java.lang.UnsupportedOperationException") as refusal:
    print(refusal.getMessage())

# Beside `tensor`, so that in a pool these calls go to one worker.
def call_beside(name):
    return py.function("__main__", "beside").args().push(jpype.JString(name)).push(tensor).invoke()
py.exec_("def beside(name, _): return globals()[name]()")
held = call_beside("large")
print(call_beside("megabytes").asLong())
held.release()
print(call_beside("megabytes").asLong())
for _ in range(200):
    call_beside("large")  # 200 GB in all, left to the collector
print("bounded")
"""


@pytest.mark.skipif(shutil.which("nvidia-smi") is None, reason="this machine has no NVIDIA GPU")
@pytest.mark.parametrize("host", ["in-process", "workers"])
def test_cuda_tensors_pass_through_and_are_freed(host):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, host], capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    assert done.stdout.splitlines() == [
        "True",
        *(f"{dtype} [3, 2] cuda(0) 30" for dtype in ("float32", "bfloat16", "int64")),
        "the tensor is not in main memory; move it there in Python first, as tensor.cpu() does",
        "1024",
        "0",
        "bounded",
    ]
