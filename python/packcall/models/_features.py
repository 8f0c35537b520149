"""Selected columns as a library takes them: a data frame, or a matrix with codes for categories."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from packcall._core.extras import import_optional
from packcall.models._columns import Selected, are_missing, has_text
from packcall.models._errors import TensorError, quote_names

Categories = Mapping[str, Sequence[Any]]


def count_rows(rows: Selected) -> int:
    return len(next(iter(rows["columns"].values()), ()))


def as_frame(
    rows: Selected, categories: Categories, text: Collection[str], with_none: Collection[str] = ()
) -> Any:
    """The frame that pandas would have read from a file: a missing value is NaN, or NaT.

    The columns in ``text`` hold objects even if all are missing. Those ``with_none`` keep None.
    """
    pd = import_optional("pandas", "sklearn", "giving rows to a model")
    frame = {}
    for (name, values), dtype in zip(rows["columns"].items(), rows["dtypes"], strict=True):
        if name in categories:
            codes = np.nan_to_num(_codes(name, values, categories[name]), nan=-1).astype(int)
            frame[name] = pd.Series(pd.Categorical.from_codes(codes, categories[name]))
            continue
        if dtype is None and values.dtype.kind == "M":  # a step may read its ticks as numbers
            dtype = pd.to_datetime(["2000-01-01"]).dtype
        elif dtype is None and (name in text or name in with_none or values.dtype == object):
            values, missing = values.astype(object), are_missing(values)
            values[missing] = None if name in with_none else np.nan
            dtype = object if name in with_none or missing.all() else None
        frame[name] = pd.Series(values, dtype=dtype)
    return pd.DataFrame(frame)


def as_matrix(rows: Selected, categories: Categories) -> np.ndarray[Any, Any]:
    """A missing value, or a category that training did not see, is NaN."""
    matrix = np.empty((count_rows(rows), len(rows["columns"])))
    for place, (name, values) in enumerate(rows["columns"].items()):
        if name in categories:
            matrix[:, place] = _codes(name, values, categories[name])
        elif values.dtype.kind in "Mm" or has_text(values):
            came = "text" if values.dtype == object else "times"
            raise TensorError(
                f"column {name!r}: expected numbers, got {came}, for which the model has no "
                "categories; encode it as for training"
            )
        else:
            try:
                matrix[:, place] = values
            except (TypeError, ValueError) as error:
                raise TensorError(f"column {name!r}: expected numbers ({error})") from None
    return matrix


def _codes(name: str, values: np.ndarray[Any, Any], known: Sequence[Any]) -> Any:
    is_text = any(isinstance(category, str) for category in known)
    if has_text(values) != is_text and not are_missing(values).all():
        readable = [each for each in known if not str(each).startswith("\0")]
        raise TensorError(
            f"column {name!r}: expected categories such as {quote_names(readable or ['text'])}, "
            f"got {'numbers' if is_text else 'text'}"
        )
    codes = {category: code for code, category in enumerate(known)}
    found = map(codes.get, values.tolist(), itertools.repeat(np.nan))
    return np.fromiter(found, float, len(values))
