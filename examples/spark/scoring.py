"""The job's Python code. Spark ships this file to every executor."""

import numpy as np
from numpy.typing import NDArray

import packcall


@packcall.register("scoring.risk")
def risk(amounts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scores a batch of amounts between 0 and 1."""
    return 1 / (1 + np.exp(5 - np.log1p(np.abs(amounts))))
