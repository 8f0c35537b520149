"""Refusing to batch a model whose declared dimensions do not show a row out for each row in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from packcall.models._binding import Binding
from packcall.models._errors import SignatureError, quote_names, suggest
from packcall.models._merging import Batching
from packcall.models._tensors import TensorShape, named_dims


@dataclass
class _Tensor:
    """A feed or fetch whose rank is known, from the model or from the signature."""

    role: str
    key: str
    own: TensorShape | None
    given: TensorShape | None

    @property
    def shape(self) -> TensorShape:
        return self.own or self.given or TensorShape()

    def names(self, axis: int) -> set[str]:
        """What a free dimension is called. Exporters write "?" for unrelated sizes."""
        dims = (named_dims(shape)[axis] for shape in (self.own, self.given) if shape)
        return {name for size, name in dims if size < 0 and name not in ("", "?")}

    def is_fixed(self, axis: int) -> bool:
        # Exporters get the sizes of outputs wrong, and a signature may correct them.
        corrected = self.role == "output" and self.given and self.given.dims[axis] < 0
        return self.own is not None and self.own.dims[axis] >= 0 and not corrected

    def axes_called(self, names: set[str]) -> list[int]:
        return [axis for axis in range(len(self.shape.dims)) if self.names(axis) & names]

    def __str__(self) -> str:
        return f"the {self.role} {self.key!r}"


def check_batchable(binding: Binding, batching: Batching) -> None:
    """Raise ``SignatureError`` unless calls can be merged as ``batching`` says."""
    feeds = [feed.key for feed in binding.feeds]
    _check_names("pad", batching.pad, "feeds", feeds)
    if not binding.returns_everything:
        fetches = [fetch.key for fetch in binding.signature.fetches]
        _check_names("batch", batching.axis, "feeds and fetches", [*feeds, *fetches])

    tensors = []
    for role, key, *shapes in binding.declared_shapes():
        own, given = (None if s is None or s.unknown_rank else s for s in shapes)
        if own and given and len(own.dims) != len(given.dims):
            own = None
        tensor = _Tensor(role, key, own, given)
        # A scalar feed is not joined: calls merge if theirs are equal.
        if (own or given) and (tensor.shape.dims or role == "output"):
            tensors.append(tensor)

    for tensor in tensors:
        axis = batching._axis_of(tensor.key) or 0
        if axis >= len(tensor.shape.dims) or tensor.is_fixed(axis):
            which = f"dimension on axis {axis}" if axis else "first dimension"
            raise SignatureError(
                f"batching expected a free {which} in {tensor}, got shape {tensor.shape}: export "
                f"the model with a dynamic batch size. {_advice(tensors)}"
            )
    if fault := _fault_in_names(tensors, batching):
        raise SignatureError(
            f"batching cannot tell whose rows are whose: {fault}. {_advice(tensors)}"
        )


def _check_names(verb: str, setting: object, what: str, keys: list[str]) -> None:
    for key in setting if isinstance(setting, Mapping) else ():
        if key not in keys:
            raise SignatureError(
                f"cannot {verb} {key!r}{suggest(key, keys)}; the {what} are {quote_names(keys)}"
            )


def _fault_in_names(tensors: list[_Tensor], batching: Batching) -> str | None:
    batch: set[str] = set()
    model_names_it = False
    for tensor in tensors:  # The feeds come first.
        declared = batching._axis_of(tensor.key)
        axis = declared or 0
        names = tensor.names(axis)
        if tensor.role == "input" and (not batch or batch & names):
            batch |= names
            own = tensor.own
            model_names_it |= bool(own and named_dims(own)[axis][1] in names)
        described = f"{tensor} has shape {tensor.shape}"
        if others := [other for other in tensor.axes_called(batch) if other != axis]:
            return f"{described}, with the rows, {quote_names(sorted(batch))}, on axis {others[0]}"
        if declared is not None:
            continue
        called_batch = tensor.axes_called(_batch_names(tensors))
        if called_batch and axis not in called_batch:
            return f"{described}, with its batch on axis {called_batch[0]}"
        left_open = model_names_it and tensor.role == "output" and tensor.own is not None
        if batch and not batch & names and (names or (left_open and tensor.shape.dims[0] < 0)):
            return f"{described}, which does not start with {quote_names(sorted(batch))}"
    return None


def _batch_names(tensors: list[_Tensor]) -> set[str]:
    every = (tensor.names(axis) for tensor in tensors for axis in range(len(tensor.shape.dims)))
    return {name for names in every for name in names if "batch" in name.lower()}


def _advice(tensors: list[_Tensor]) -> str:
    """Propose the axes that the names point to. That they are right is for the user to say."""
    batch = _batch_names(tensors) or next((t.names(0) for t in tensors if t.shape.dims), set())
    axes = {tensor.key: next(iter(tensor.axes_called(batch)), 0) for tensor in tensors}
    pairs = ", ".join(f'"{key}", {axis}' for key, axis in axes.items())
    return (
        "If each result has one row for each input row, declare the axis of the rows, as in "
        f"Batching(axis={axes}) or Java's Batching.axis(Map.of({pairs})); if not, load the model "
        "without batching"
    )
