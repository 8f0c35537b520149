"""One loaded version of a model, and the rules for what may take its place."""

from __future__ import annotations

import contextlib
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from packcall.models import _columns, _hub, _source
from packcall.models._batch_axes import check_batchable
from packcall.models._batcher import Batcher
from packcall.models._binding import Binding, shapes_overlap
from packcall.models._checks import numpy_dtype
from packcall.models._data_type import DataType
from packcall.models._errors import LoadError, SignatureError, TensorError, quote_names, suggest
from packcall.models._formats import format_of
from packcall.models._merging import Batching
from packcall.models._runtime import Form, Runtime, Session
from packcall.models._runtimes import BUILT_IN
from packcall.models._signature import Signature
from packcall.models._stats import Recorder
from packcall.models._tensors import Feed, TensorSpec

SignatureLike = Signature | str | os.PathLike[str] | None


class Version:
    """A session with its signature and its batching queue."""

    def __init__(
        self,
        name: str,
        source: object,
        runtime: Runtime,
        options: Mapping[str, Any],
        signature: Signature | None,
        batching: Batching | None,
        recorder: Recorder,
    ) -> None:
        self.name = name
        self.runtime = runtime
        self.options = options
        self.commit = _hub.commit_of(source)
        self.stamp = _source.stamp_of(source)
        self.given_signature = signature
        self.calls_in_flight = 0  # Guarded by the model's lock.
        self.session = _open(runtime, source, options)
        try:
            self.binding = Binding(self.session, signature)
            if batching is not None:
                check_batchable(self.binding, batching)
        except BaseException as error:
            self.session.close()
            if isinstance(error, SignatureError):
                raise SignatureError(f"model {name!r}: {error}") from None
            raise
        execute = self.binding.execute
        self.batcher = Batcher(execute, f"model {name!r}", batching, recorder) if batching else None
        self.execute: Callable[..., dict[str, Any]] = self.batcher or execute

    def run(self, feeds: Any, execute: Callable[..., dict[str, Any]]) -> dict[str, Any]:
        """Check the feeds, have ``execute`` run them, and check the results."""
        binding = self.binding
        feeds, form = binding.arrange(feeds)
        execute = binding.execute if form is Form.STREAM else execute
        results = binding.check_fetches(execute(binding.check_feeds(feeds)))
        return results if form is Form.ROWS else {key: rows[0] for key, rows in results.items()}

    def warm_up(self, feeds: Any, runs: int) -> None:
        """Run outside the queue and the counters, on ``feeds`` or on made-up ones."""
        binding = self.binding
        is_made_up = feeds is None
        if is_made_up:
            needed = (feed for feed in binding.feeds if feed.key in binding.required)
            feeds = binding.example() or {feed.key: _placeholder(feed) for feed in needed}
        try:
            for _ in range(runs):
                for result in self.run(feeds, binding.execute).values():
                    if inspect.isgenerator(result) and binding.built_in:
                        with contextlib.closing(result):
                            next(result, None)
        except Exception as error:
            if not (is_made_up and binding.takes_rows):
                raise
            names = [column.name for column in binding.columns] or binding.required
            raise TensorError(
                f"the model does not run on made-up values ({type(error).__name__}: {error}): "
                f"warm it up with an example, which has real values for {quote_names(names)}"
            ) from error

    def check_replaces(self, old: Version) -> None:
        """Raise ``SignatureError`` if the callers of ``old`` would fail on this version."""
        fault = _incompatibility(old.binding, self.binding)
        if fault:
            raise SignatureError(
                f"model {self.name!r} cannot replace {old.name!r}, which stays in service: "
                f"{fault}. Give a signature that keeps the old names and their order, or load it "
                "as a new model"
            )


def read_signature(signature: SignatureLike) -> Signature | None:
    """Return a private copy of a signature, reading it first if it is a path."""
    if isinstance(signature, (str, os.PathLike)):
        return Signature.read(signature)
    if signature is None:
        return None
    if not isinstance(signature, Signature):
        raise TypeError(f"expected a Signature or its path, got {type(signature).__name__}")
    signature.validate()
    return signature.clone()


def _open(runtime: Runtime, source: object, options: Mapping[str, Any]) -> Session:
    parameters = list(inspect.signature(runtime.open).parameters.values())[1:]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        known = [parameter.name for parameter in parameters]
        for option in options:
            if option not in known:
                raise LoadError(
                    f"unknown option {option!r}{suggest(option, known)}; "
                    f"the options of the {runtime.name} runtime are {quote_names(known)}"
                )
    try:
        return runtime.open(source, **options)
    except ImportError:
        raise
    except Exception as error:
        kind = format_of(source) if isinstance(source, Path) and runtime in BUILT_IN else None
        if kind and kind.name and runtime.name not in kind.readers:
            raise LoadError(
                f"the {runtime.name} runtime cannot load {source}. It is {kind}"
            ) from error
        if isinstance(error, LoadError):
            raise
        if isinstance(source, Path) and source.is_file():
            what = f"{source} ({source.stat().st_size} bytes), which may be truncated or damaged"
        else:
            what = str(source) if isinstance(source, Path) else _source.name_of(source)
        said = str(error).partition("\nStack trace:")[0]  # XGBoost's, of native frames
        raise LoadError(
            f"the {runtime.name} runtime cannot load {what}: {type(error).__name__}: {said}"
        ) from error


def _placeholder(feed: Feed) -> Any:
    strings = feed.type.dtype_name == "string"
    dtype = numpy_dtype(feed.type or DataType.DT_FLOAT)
    if feed.shape is None or feed.shape.unknown_rank or (dtype is None and not strings):
        raise TensorError(
            f"feed {feed.key!r}: the signature does not tell what to warm up with: "
            "pass example feeds"
        )
    shape = [1 if size < 0 else size for size in feed.shape.dims]
    return np.full(shape, "warm up").tolist() if strings else np.zeros(shape, dtype)


def _incompatibility(old: Binding, new: Binding) -> str | None:
    if new.required != old.required:
        return f"expected the feeds {quote_names(old.required)}, got {quote_names(new.required)}"
    new_feeds = {feed.key: feed for feed in new.feeds}
    for feed in old.feeds:
        other = new_feeds.get(feed.key)
        if old.columns and new.columns and other and feed.key == old.feeds[0].key:
            continue  # its columns are compared below
        if other is None or _differ(feed, other) or _is_narrower(other, feed):
            return f"feed {feed.key!r} was {_describe(feed)}, and is now {_describe(other)}"

    given = [column.name for column in old.columns]
    if given and not new.columns:
        return "it has no names for its columns"
    for column in new.columns if given else ():
        if column.is_required and not _columns.is_among(column.name, given):
            return f"it needs the column {column.name!r}, which the old one does not"

    before, after = old.signature.fetches, new.signature.fetches
    if old.returns_everything or new.returns_everything:
        return None
    if [fetch.key for fetch in before] != [fetch.key for fetch in after]:
        return (
            f"expected the fetches {quote_names(fetch.key for fetch in before)}, "
            f"got {quote_names(fetch.key for fetch in after)}"
        )
    for fetch, successor in zip(before, after, strict=True):
        if _differ(fetch, successor):
            return f"fetch {fetch.key!r} was {_describe(fetch)}, and is now {_describe(successor)}"
    return None


def _differ(old: TensorSpec, new: TensorSpec) -> bool:
    if old.type and new.type and old.type.dtype_name != new.type.dtype_name:
        return True
    if old.shape is None or new.shape is None or old.shape.unknown_rank or new.shape.unknown_rank:
        return False
    return not shapes_overlap(old.shape, new.shape)


def _is_narrower(new: Feed, old: Feed) -> bool:
    if old.shape is None or new.shape is None:
        return False
    return any(a < 0 <= b for a, b in zip(old.shape.dims, new.shape.dims, strict=False))


def _describe(spec: TensorSpec | None) -> str:
    if spec is None:
        return "gone"
    return f"{spec.type.dtype_name or 'any type'} {spec.shape or 'any shape'}"
