"""The job's Python code. It travels in the job's jar."""

import numpy as np
import pandas as pd


def risk(payments: pd.DataFrame) -> pd.DataFrame:
    """Adds a score between 0 and 1 to a batch of payments."""
    return payments.assign(score=1 / (1 + np.exp(5 - np.log1p(payments.amount.abs()))))
