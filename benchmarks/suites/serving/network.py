"""The network on ONNX Runtime's Python API: timed directly, or served by the sidecar."""

import sys
import time
from typing import Any

import numpy as np
import onnxruntime


def _open(path: str) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, settings)


def time_runs(path: str, row: Any, count: int) -> list[int]:
    """Gives each run's nanoseconds."""
    session, feeds, times = _open(path), {"x": np.array(row)[None]}, []
    for _ in range(count):
        start = time.perf_counter_ns()
        session.run(["y"], feeds)
        times.append(time.perf_counter_ns() - start)
    return times


if __name__ == "__main__":
    import sidecar

    served = _open(sys.argv[1])
    sidecar.ROUTES["/score"] = lambda body: served.run(
        ["y"], {"x": np.frombuffer(body, np.float32)[None]}
    )[0].tobytes()
    sidecar.main()
