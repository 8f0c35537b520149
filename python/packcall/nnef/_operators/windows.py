"""The geometry that sliding-window operators share: padding, borders, strides and dilation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._errors import require
from .._limits import checked_shape
from .._nodes import Array, Shape
from .table import check_choice, check_length, positive

Padding = Sequence[tuple[int, int]]

WINDOW_PARAMETERS = (
    "border: string = 'constant', padding: (integer, integer)[] = [], stride: integer[] = [], "
    "dilation: integer[] = []"
)
_BORDERS = ("constant", "ignore", "reflect", "reflect-even", "replicate")


def checked_border(border: str, shape: Shape) -> str:
    """Return the standard name of a border mode that can extend a tensor of `shape`."""
    border = "replicate" if border == "replicated" else border  # tract's spelling.
    check_choice("border", border, _BORDERS)
    return border if all(shape) or border == "ignore" else "constant"


def folded(positions: Array, extent: int, border: str) -> Any:
    """Map positions outside an axis to those that a reflecting or replicating border copies."""
    if border == "replicate" or extent == 1:
        return np.clip(positions, 0, extent - 1)
    repeats_edge = border == "reflect-even"
    period = 2 * extent if repeats_edge else 2 * extent - 2
    phase = positions % period
    return np.where(phase < extent, phase, period - repeats_edge - phase)


def extended(array: Array, padding: Padding, border: str, fill: Any = 0) -> Array:
    """Pad the last axes of `array`. Negative padding crops."""
    if not any(before or after for before, after in padding):
        return array
    first = array.ndim - len(padding)
    if border not in ("constant", "ignore"):
        for axis, (before, after) in enumerate(padding, first):
            if before or after:
                extent = array.shape[axis]
                array = array.take(folded(np.arange(-before, extent + after), extent, border), axis)
        return array
    shape, source, target = list(array.shape[:first]), [], []
    for extent, (before, after) in zip(array.shape[first:], padding, strict=True):
        shape.append(before + extent + after)
        start = max(-before, 0)
        count = max(min(extent, extent + after) - start, 0)
        source.append(slice(start, start + count))
        target.append(slice(start + before, start + before + count))
    result = np.full(shape, fill, array.dtype)
    result[_last_axes(target)] = array[_last_axes(source)]
    return result


@dataclass(frozen=True)
class Window:
    """A window that slides over the `large` extents and stops at the `small` ones' positions."""

    large: Shape
    small: Shape
    size: Shape
    stride: Shape
    dilation: Shape
    padding: Padding

    @classmethod
    def over(
        cls,
        large: Shape,
        size: Sequence[int],
        padding: Padding,
        stride: Sequence[int],
        dilation: Sequence[int],
    ) -> Window:
        """Check the arguments of a forward operator. No padding means "as much as is needed"."""
        size, stride, dilation = _checked(len(large), size, padding, stride, dilation)
        spans = _spans(size, dilation)
        if not padding:
            totals = [
                max((-(-extent // step) - 1) * step + span - extent, 0)
                for extent, step, span in zip(large, stride, spans, strict=True)
            ]
            padding = [(total // 2, total - total // 2) for total in totals]
        padded = [extent + sum(pair) for extent, pair in zip(large, padding, strict=True)]
        require(
            all(span <= extent for span, extent in zip(spans, padded, strict=True)),
            f"a window that spans {spans} does not fit in the padded extents {padded}",
        )
        checked_shape(n + abs(p) + abs(q) for n, (p, q) in zip(large, padding, strict=True))
        small = tuple((n - k) // s + 1 for n, k, s in zip(padded, spans, stride, strict=True))
        return cls(large, small, size, stride, dilation, tuple(padding))

    @classmethod
    def onto(
        cls,
        small: Shape,
        size: Sequence[int],
        padding: Padding,
        stride: Sequence[int],
        dilation: Sequence[int],
        large: Sequence[int],
    ) -> Window:
        """Check the arguments of a reverse operator, whose result is `large` if that is given."""
        size, stride, dilation = _checked(len(small), size, padding, stride, dilation)
        if not large and padding:
            axes = zip(small, stride, _spans(size, dilation), padding, strict=True)
            large = [(n - 1) * step + span - sum(pair) for n, step, span, pair in axes]
        elif not large:
            large = [extent * step for extent, step in zip(small, stride, strict=True)]
        check_length("output_shape", large, len(small))
        window = cls.over(checked_shape(large), size, padding, stride, dilation)
        require(
            window.small == small,
            f"an output of {list(large)} needs an input of {list(window.small)}, not {list(small)}",
        )
        return window

    @property
    def volume(self) -> int:
        """The number of elements in the window."""
        return math.prod(self.size)

    @property
    def work(self) -> int:
        """About how many elements one pass over a single channel touches."""
        padded = (n + abs(p) + abs(q) for n, (p, q) in zip(self.large, self.padding, strict=True))
        return math.prod(padded) + self.volume * max(math.prod(self.small), 1000)

    def patches(self, padded: Array) -> Array:
        """View a padded array as [leading axes, place in the window, position of the window]."""
        first = padded.ndim - len(self.size)
        steps = padded.strides[first:]
        # An axis of one item never moves, and its step might not fit in a stride.
        strides = [
            step * factor if count > 1 else 0
            for step, factor, count in zip(
                steps * 2, self.dilation + self.stride, self.size + self.small, strict=True
            )
        ]
        shape = padded.shape[:first] + self.size + self.small
        return as_strided(padded, shape, (*padded.strides[:first], *strides), writeable=False)

    def margins(self) -> Padding:
        """Return how many positions beyond each end of the small tensor still reach the result."""
        axes = zip(
            self.large,
            self.small,
            _spans(self.size, self.dilation),
            self.stride,
            self.padding,
            strict=True,
        )
        return [
            (max((span - 1 - before) // step, 0), max((n - 1 + before) // step - (m - 1), 0))
            for n, m, span, step, (before, _) in axes
        ]

    def spread(self, array: Array, border: str, share: Callable[[Array, int], Array]) -> Array:
        """Run the window in reverse: add ``share(array, place)`` at each place of the window."""
        is_extended = border not in ("constant", "ignore")
        margins = self.margins() if is_extended else [(0, 0)] * len(self.size)
        array = extended(array, margins, border)
        counts = array.shape[array.ndim - len(self.size) :]
        spans = _spans(self.size, self.dilation)
        reach = [(n - 1) * s + k for n, s, k in zip(counts, self.stride, spans, strict=True)]
        total = None
        for place, offsets in enumerate(itertools.product(*map(range, self.size))):
            part = share(array, place)
            if total is None:
                total = np.zeros((*part.shape[: part.ndim - len(counts)], *reach), part.dtype)
            axes = zip(offsets, self.dilation, counts, self.stride, strict=True)
            targets = [slice(o * d, o * d + (n - 1) * s + 1, s) for o, d, n, s in axes]
            total[_last_axes(targets)] += part
        assert total is not None
        starts = [
            before + margin * step
            for (before, _), (margin, _), step in zip(
                self.padding, margins, self.stride, strict=True
            )
        ]
        crop = [(-a, a + n - r) for a, n, r in zip(starts, self.large, reach, strict=True)]
        return extended(total, crop, "constant")


def _last_axes(slices: Sequence[slice]) -> tuple[Any, ...]:
    return (..., *slices)


def _spans(size: Sequence[int], dilation: Sequence[int]) -> list[int]:
    return [(count - 1) * gap + 1 for count, gap in zip(size, dilation, strict=True)]


def _checked(
    rank: int, size: Sequence[int], padding: Padding, stride: Sequence[int], dilation: Sequence[int]
) -> tuple[Shape, Shape, Shape]:
    if padding:
        check_length("padding", padding, rank)
    return (
        positive("size", size, rank),
        positive("stride", stride or [1] * rank, rank),
        positive("dilation", dilation or [1] * rank, rank),
    )
