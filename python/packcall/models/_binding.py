"""A signature tied to a loaded model: names resolved once, values checked on each run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from packcall.models import _columns
from packcall.models._checks import SharedSizes, TensorCheck
from packcall.models._errors import SignatureError, TensorError, quote_names, suggest
from packcall.models._runtime import BuiltInSession, Form, Session
from packcall.models._signature import Signature
from packcall.models._tensors import Feed, Fetch, TensorId, TensorShape

DEFAULT_OUTPUT = "output"


class Binding:
    """Translates between a signature's names and a session's. Safe from any thread."""

    def __init__(self, session: Session, given: Signature | None) -> None:
        self._session = session
        self.built_in = session if isinstance(session, BuiltInSession) else None
        self._may_omit = self.built_in.may_omit if self.built_in else ()
        if given is not None and given.variables:
            raise SignatureError(
                f"variable {given.variables[0].node_name!r}: models here keep no TensorFlow "
                "variables, so remove it or make it a feed"
            )
        own_feeds = given is None or not given.feeds
        feeds = session.inputs if given is None or own_feeds else given.feeds
        fetches = session.outputs if given is None else given.fetches
        self.signature = Signature(feeds, fetches or [Fetch(DEFAULT_OUTPUT)]).clone()
        self.signature.validate()
        # Nobody knows the outputs yet, so a run returns whatever it produces.
        self.returns_everything = not fetches

        self._input_names: dict[str, str] = {}
        self.feeds = self._bind_feeds([*feeds, *(session.optional_inputs if own_feeds else ())])
        self.feed_keys = [feed.key for feed in self.feeds]
        self._keys = {name: key for key, name in self._input_names.items()}
        self.required = [f.key for f in feeds if self._input_names[f.key] not in self._may_omit]
        checks = {feed.key: TensorCheck("feed", feed) for feed in self.feeds}
        self._check_shared_sizes = SharedSizes(checks.values())
        self._feed_checks: dict[str, Callable[[Any], Any]] = dict(checks)
        self.columns = self.built_in.columns if self.built_in else ()
        if self.columns:
            self._rows_key = key = self._keys[str(session.inputs[0].id)]
            self._feed_checks[key] = functools.partial(self._check_rows, checks[key])
        self._spreads = bool(self.built_in and self.built_in.has_input_per_column and self.feeds)
        self.takes_rows = bool(self.columns or self._spreads)
        self._renames_feeds = any(key != name for key, name in self._input_names.items())

        self._output_names = {fetch.key: self._resolve_fetch(fetch) for fetch in fetches}
        is_lenient = given is None and bool(self.built_in and self.built_in.guesses_shapes)
        self._fetch_checks = [TensorCheck("fetch", fetch, is_lenient) for fetch in fetches]
        self._wanted = list(dict.fromkeys(self._output_names.values()))
        session.prepare(self._wanted)

    def arrange(self, feeds: Any) -> tuple[Mapping[str, Any], Form]:
        """Turn what a caller may give, such as rows or a single text, into feeds by name."""
        if type(feeds) is not dict and not isinstance(feeds, Mapping):
            if not (self.takes_rows and _columns.is_rows(feeds)):
                raise TensorError(f"expected a dict of feeds by name, got {type(feeds).__name__}")
            feeds = {self.feeds[0].key: feeds}
        if self._spreads and len(feeds) == 1:
            rows = feeds.get(self.feed_keys[0])
            if type(rows) is not np.ndarray and _columns.is_for_spreading(rows, self.feeds):
                return _columns.spread(rows, self.feeds, self.required), Form.ROWS
        if self.built_in and self.built_in.task:
            inputs = {self._input_names.get(key, key): value for key, value in feeds.items()}
            form = self.built_in.arrange(inputs)
            return {self._keys.get(name, name): value for name, value in inputs.items()}, form
        if self._may_omit:
            omitted = {self._keys.get(name) for name in self._may_omit}
            feeds = {k: v for k, v in feeds.items() if v is not None or k not in omitted}
        elif self.columns and self._rows_key not in feeds:  # a dict of columns
            known = {key: value for key, value in feeds.items() if key in self._feed_checks}
            feeds = {**known, self._rows_key: feeds}
        return feeds, Form.ROWS

    def example(self) -> dict[str, Any] | None:
        """The session's own feeds to warm up with."""
        inputs = self.built_in.example() if self.built_in else None
        return inputs and {self._keys[k]: v for k, v in inputs.items() if k in self._keys}

    def _check_rows(self, check_matrix: TensorCheck, rows: Any) -> Any:
        return _columns.select(rows, self.columns) if _columns.is_rows(rows) else check_matrix(rows)

    def check_feeds(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Return the feeds as the runtime should get them, or raise ``TensorError``."""
        checks = self._feed_checks
        if feeds.keys() != checks.keys():
            self._check_feed_names(feeds)
        checked = {}
        for key, check in checks.items():
            if key in feeds:
                checked[key] = check(feeds[key])
        if self._check_shared_sizes.applies:
            self._check_shared_sizes(checked)
        return checked

    def execute(self, feeds: dict[str, Any]) -> dict[str, Any]:
        """Run the model on checked feeds, and return the fetches unchecked."""
        if self._renames_feeds:
            feeds = {self._input_names[key]: value for key, value in feeds.items()}
        produced = self._session.run(feeds, self._wanted)
        if self.returns_everything:
            if [fetch.key for fetch in self.signature.fetches] != list(produced):
                self.signature = Signature(self.signature.feeds, map(_fetch_named, produced))
            return dict(produced)
        try:
            return {key: produced[name] for key, name in self._output_names.items()}
        except KeyError:
            name = next(name for name in self._wanted if name not in produced)
            known = [*produced, *(n for n in self._session.inner_tensors() if n != name)]
            raise TensorError(
                f"unknown fetch {name!r}{suggest(name, known)}; "
                f"the model returned {quote_names(produced)}"
            ) from None

    def check_fetches(self, results: dict[str, Any]) -> dict[str, Any]:
        """Check one caller's results in place, and return them."""
        for check in self._fetch_checks:
            results[check.key] = check(results[check.key])
        for key, value in results.items():
            # No tensor in Java holds strings or objects, and lists cross as they are.
            if type(value) is np.ndarray and value.dtype.kind in "OSUT":
                results[key] = value.tolist()
        return results

    def declared_shapes(self) -> Iterator[tuple[str, str, TensorShape | None, TensorShape | None]]:
        """Yield the role and key of each required feed and each fetch, with the model's shape for
        it and the signature's."""
        inputs = {str(spec.id): spec.shape for spec in self._session.inputs}
        outputs = {str(spec.id): spec.shape for spec in self._session.outputs}
        for feed in self.signature.feeds:
            yield "input", feed.key, inputs.get(self._input_names[feed.key]), feed.shape
        for fetch in () if self.returns_everything else self.signature.fetches:
            yield "output", fetch.key, outputs.get(self._output_names[fetch.key]), fetch.shape

    def _check_feed_names(self, feeds: Mapping[str, Any]) -> None:
        for key in feeds:
            if key not in self._feed_checks:
                raise TensorError(
                    f"unexpected feed {key!r}{suggest(key, self._feed_checks)}; "
                    f"expected {quote_names(self._feed_checks)}"
                )
        for feed in self.feeds:
            if feed.key not in feeds and feed.key in self.required:
                described = " ".join(filter(None, [feed.type.dtype_name, str(feed.shape or "")]))
                raise TensorError(
                    f"missing feed {feed.key!r}{f' ({described})' if described else ''}; "
                    f"expected {quote_names(self.required)}, got {quote_names(feeds)}"
                )

    def _bind_feeds(self, feeds: Sequence[Feed]) -> list[Feed]:
        """Match feeds to inputs. What a feed leaves open is taken from the model."""
        session = self._session
        inputs = {str(spec.id): spec for spec in (*session.inputs, *session.optional_inputs)}
        fed_by: dict[str, str] = {}
        bound = []
        for feed in feeds:
            name = _find(feed.id, inputs)
            if name is None:
                raise SignatureError(
                    f"unknown feed {str(feed.id)!r}{suggest(feed.id, inputs)}; "
                    f"the model's inputs are {quote_names(inputs)}"
                )
            if fed_by.setdefault(name, feed.key) != feed.key:
                raise SignatureError(
                    f"feeds {fed_by[name]!r} and {feed.key!r} are both the input {name!r}: keep one"
                )
            self._input_names[feed.key] = name
            bound.append(_narrowed(feed, inputs[name]))
        for spec in session.inputs:
            if str(spec.id) not in fed_by and str(spec.id) not in self._may_omit:
                raise SignatureError(
                    f"the model needs the input {str(spec.id)!r}, and the signature feeds only "
                    f"{quote_names(fed_by)}: add a feed for it"
                )
        return bound

    def _resolve_fetch(self, fetch: Fetch) -> str:
        outputs = [str(spec.id) for spec in self._session.outputs]
        name = _find(fetch.id, outputs)
        if name is not None:
            return name
        inner = self._session.inner_tensors()
        name = _find(fetch.id, inner)
        if name is not None or not outputs:
            return name or str(fetch.id)
        raise SignatureError(
            f"unknown fetch {str(fetch.id)!r}{suggest(fetch.id, [*outputs, *inner])}; "
            f"the model's outputs are {quote_names(outputs)}"
            + (", and packcall inspect --tensors lists its inner tensors" if inner else "")
        )


def _fetch_named(name: str) -> Fetch:
    node, _, index = name.rpartition(":")
    numbered = node and index.isdecimal() and int(index) > 0
    return Fetch(TensorId(node, int(index)) if numbered else name)


def _find(tensor: TensorId | None, names: Collection[str]) -> str | None:
    """Output 0 of the node ``y`` is called ``y`` by some runtimes and ``y:0`` by others."""
    spellings = [str(tensor), f"{tensor.node_name}:{tensor.output_index}"] if tensor else []
    return next((name for name in spellings if name in names), None)


def _narrowed(feed: Feed, declared: Feed) -> Feed:
    """Combine what the signature and the model say of an input, refusing a contradiction."""
    if feed.type and declared.type and feed.type.dtype_name != declared.type.dtype_name:
        raise SignatureError(
            f"feed {feed.key!r}: the model expects type {declared.type.dtype_name}, "
            f"and the signature says {feed.type.dtype_name}"
        )
    shape, limit = feed.shape, declared.shape
    if shape is None or shape.unknown_rank:
        shape = limit
    elif limit is not None and not limit.unknown_rank:
        if not shapes_overlap(shape, limit):
            raise SignatureError(
                f"feed {feed.key!r}: the model expects shape {limit}, "
                f"and the signature says {shape}"
            )
        shape = TensorShape(map(max, shape.dims, limit.dims), shape.dim_names)
    return Feed(feed.id, feed.name, shape, feed.type or declared.type)


def shapes_overlap(first: TensorShape, second: TensorShape) -> bool:
    """Tell whether some tensor fits both shapes, whose ranks are known."""
    if len(first.dims) != len(second.dims):
        return False
    return all(a == b or min(a, b) < 0 for a, b in zip(first.dims, second.dims, strict=True))
