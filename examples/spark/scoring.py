"""The job's Python code. Spark ships this file to every executor."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def risk(amounts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scores amounts between 0 and 1."""
    return 1 / (1 + np.exp(5 - np.log1p(np.abs(amounts))))


def score(payments: pa.Table) -> NDArray[np.float64]:
    """Gives a score for each row of a batch."""
    return risk(payments["amount"].to_numpy())
