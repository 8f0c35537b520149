"""What XGBoost's and LightGBM's models share: rows or a matrix in, and `predict` out."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from packcall.models._columns import Column, Selected
from packcall.models._errors import TensorError
from packcall.models._features import Categories, as_matrix
from packcall.models._runtime import BuiltInSession
from packcall.models._tensors import Feed, Fetch


class TreeSession(BuiltInSession):
    def __init__(
        self, names: Sequence[str], count: int, categories: Callable[[Selected], Categories]
    ) -> None:
        self._categories = categories
        self.columns = [Column(name) for name in names]
        self.inputs = [Feed("X", shape=[-1, count])]
        self.outputs = [Fetch("predict")]

    @abc.abstractmethod
    def predict(self, matrix: np.ndarray[Any, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        """The matrix has at least one row."""

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        rows = feeds["X"]
        if isinstance(rows, dict):
            matrix = as_matrix(rows, self._categories(rows))
        elif any(dtype == "category" for dtype in getattr(rows, "dtypes", ())):
            raise TensorError("the model has no names for its columns: give categories as codes")
        else:
            try:
                matrix = np.asarray(rows, float)
            except (TypeError, ValueError) as error:
                raise TensorError(f"feed 'X': expected numbers ({error})") from None
        if len(matrix):
            return self.predict(matrix, fetches)
        shaped = self.predict(np.zeros((1, matrix.shape[1])), fetches)
        return {name: result[:0] for name, result in shaped.items()}
