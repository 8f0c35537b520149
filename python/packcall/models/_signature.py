"""A model's feeds and fetches, and the files that hold them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from packcall.models._errors import SignatureError
from packcall.models._message import MAX_MESSAGE_BYTES, Message, check_size
from packcall.models._tensors import Feed, Fetch, TensorSpec, Variable
from packcall.models._text_form import decode_text

_BINARY_SUFFIXES = (".pb", ".binpb", ".bin")


class Signature(Message):
    """The feeds and fetches of a model, in positional order. This is tf2xla's ``Config``."""

    _PROTO_NAME = "Config"

    def __init__(
        self,
        feeds: Iterable[Feed] = (),
        fetches: Iterable[Fetch] = (),
        variables: Iterable[Variable] = (),
    ) -> None:
        self.feeds = list(feeds)
        self.fetches = list(fetches)
        self.variables = list(variables)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Signature:
        """Read and validate a text or binary file; its content tells which it is.

        Raises ``SignatureError``, with the line and column of a syntax error.
        """
        with open(path, "rb") as file:
            data = file.read(MAX_MESSAGE_BYTES + 1)
        try:
            check_size(len(data))
            text = decode_text(data)
            signature = cls.decode(data) if text is None else cls.from_text(text)
            signature.validate()
        except SignatureError as error:
            raise SignatureError(f"{os.fspath(path)}: {error}") from error
        return signature

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the binary form to a ``.pb``, ``.binpb`` or ``.bin`` file, and text to others."""
        file = Path(path)
        binary = file.suffix.lower() in _BINARY_SUFFIXES
        file.write_bytes(self.encode() if binary else self.to_text().encode())

    def validate(self) -> None:
        """Raise ``SignatureError`` unless there is a fetch, ids are sound and names unique."""
        _validate_specs("feed", self.feeds, Feed)
        _validate_specs("fetch", self.fetches, Fetch)
        if not self.fetches:
            raise SignatureError(
                'expected at least one fetch, got none: add fetch { id { node_name: "..." } }'
            )

    def __repr__(self) -> str:
        variables = f", variables={self.variables!r}" if self.variables else ""
        return f"Signature(feeds={self.feeds!r}, fetches={self.fetches!r}{variables})"

    def _store(self, proto: Any) -> None:
        for feed in self.feeds:
            feed._store(proto.feed.add())
        for fetch in self.fetches:
            fetch._store(proto.fetch.add())
        for variable in self.variables:
            variable._store(proto.variable.add())

    @classmethod
    def _from_proto(cls, proto: Any) -> Signature:
        return cls(
            map(Feed._from_proto, proto.feed),
            map(Fetch._from_proto, proto.fetch),
            map(Variable._from_proto, proto.variable),
        )


def _validate_specs(role: str, specs: Sequence[TensorSpec], expected: type[TensorSpec]) -> None:
    positions: dict[str, int] = {}
    for position, spec in enumerate(specs, start=1):
        if not isinstance(spec, expected):
            raise SignatureError(f"{role} {position}: expected a {expected.__name__}, got {spec!r}")
        fault = _fault_of(spec)
        if fault:
            label = f"{role} {position}" + (f" ({spec.key!r})" if spec.key else "")
            raise SignatureError(f"{label}: {fault}")
        first = positions.setdefault(spec.key, position)
        if first != position:
            raise SignatureError(
                f"duplicate {role} name {spec.key!r}, in {role} {first} and {role} {position}: "
                "give each its own name"
            )


def _fault_of(spec: TensorSpec) -> str | None:
    if spec.id is None or not spec.id.node_name:
        return 'expected id { node_name: "..." }, got no node name'
    if spec.id.output_index < 0:
        return f"expected an output_index of 0 or more, got {spec.id.output_index}"
    if spec.shape is not None:
        if min(spec.shape.dims, default=0) < -1:
            return f"expected sizes of 0 or more, or -1 for any, got {list(spec.shape.dims)}"
        if spec.shape.unknown_rank and spec.shape.dims:
            return "expected sizes or unknown_rank, got both"
    return None
