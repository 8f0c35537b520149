"""The Python half of Java's Model and BatchedFunction.

Java keeps a description of what it serves, and has each interpreter catch up with it in ``sync``.
A new worker is given the latest description only, so it never loads a replaced version.
"""

from __future__ import annotations

import dataclasses
import functools
import logging
import sys
from collections.abc import Callable
from typing import Any

from packcall._core import registry
from packcall.models import _hub, _source
from packcall.models._batcher import BatchedFunction, batched
from packcall.models._merging import Batching
from packcall.models._model import Model, load
from packcall.models._signature import Signature
from packcall.models._stats import summarize
from packcall.models._tensors import Feed, Fetch, TensorId, TensorSpec

_Description = dict[str, Any]


@dataclasses.dataclass
class _Served:
    target: Any  # A Model or a BatchedFunction.
    version: int
    warm_ups: int = 0
    names: set[str] = dataclasses.field(default_factory=set)


_served: dict[str, _Served] = {}


def sync(owner: int, key: str, wanted: _Description) -> Any:
    """Load, replace, warm up or register, until ``key`` is as Java describes it.

    For a model, returns a source from which another worker gets the same result.
    """
    served = _served.get(key) or _open(owner, key, wanted)
    if not wanted["is_model"]:
        return None

    model: Model = served.target
    if served.version != wanted["version"]:
        _with_source(model.replace, wanted["source"])
        served.version = wanted["version"]
    if served.warm_ups < wanted["warm_ups"]:
        model.warm_up(wanted["example"])
        served.warm_ups = wanted["warm_ups"]
    for name, override in wanted["names"].items():
        if name not in served.names:
            model.register(name, override)
            served.names.add(name)

    version = model._current()
    if wanted["source"].get("stamp", version.stamp) != version.stamp:
        logging.getLogger("packcall").warning(
            "the file of model %r has changed since it was loaded, and this worker has the new "
            "one; unless this is a reload, call replace so that all have",
            version.name,
        )
    given = version.given_signature
    return wanted["source"] | {
        "signature": given and _to_java(given, exact=True),
        "options": dict(version.options),
        "progress": None,
        "commit": version.commit,
        "stamp": version.stamp,
    }


def follow(owner: int, key: str, wanted: _Description) -> object:
    """Sync, and return a token: a pool replays this call for as long as Java holds it."""
    sync(owner, key, wanted)
    return object()


def signature(key: str) -> list[Any]:
    """Return a model's signature, for Java's records."""
    return _to_java(_served[key].target.signature)


def read_signature(path: str) -> list[Any]:
    """Return the signature in a file, for Java's records."""
    return _to_java(Signature.read(path))


def sample(key: str) -> dict[str, Any] | None:
    """Return this interpreter's raw statistics, or None if it has yet to load ``key``."""
    served = _served.get(key)
    return None if served is None else dict(served.target._sample())


def stats(samples: list[dict[str, Any] | None]) -> dict[str, Any]:
    """Combine the samples of every interpreter."""
    return dataclasses.asdict(summarize(filter(None, samples)))


def _open(owner: int, key: str, wanted: _Description) -> _Served:
    batching = None if wanted["batching"] is None else Batching(**wanted["batching"])
    target: Model | BatchedFunction
    if wanted["is_model"]:
        target = _with_source(functools.partial(load, batching=batching), wanted["source"])
    else:
        source = wanted["source"]
        target = batched(source if callable(source) else _source.import_reference(source), batching)
    served = _served[key] = _Served(target, wanted["version"])
    # An attribute of a module is what a pool can find again in each of its workers.
    setattr(sys.modules[__name__], key, target.__call__ if wanted["is_model"] else target)
    registry.on_close(owner, functools.partial(close, key))
    return served


def close(key: str) -> None:
    """Close ``key``, if this interpreter has it."""
    served = _served.pop(key, None)
    if served is not None:
        delattr(sys.modules[__name__], key)
        if isinstance(served.target, Model):
            served.target.close()


def _with_source(action: Callable[..., Any], source: _Description) -> Any:
    given, location = source["signature"], source["location"]
    if isinstance(location, str) and source.get("commit"):  # a branch may have moved since
        location = _hub.Pinned(location)
        location.commit = source["commit"]
    return action(
        location,
        _from_java(*given) if isinstance(given, list) else given,
        runtime=source["runtime"],
        progress=source["progress"],
        **source["options"],
    )


def _to_java(signature: Signature, exact: bool = False) -> list[Any]:
    """Flatten each spec. ``exact`` keeps the dimensions' names, which the records leave out."""

    def flatten(spec: TensorSpec) -> list[Any]:
        tensor, shape = spec.id or TensorId(), spec.shape
        dims: list[Any] | None = None
        if shape is not None and not shape.unknown_rank:
            names = shape.dim_names if exact and shape.dim_names else [""] * len(shape.dims)
            dims = [
                n if n and size < 0 else size for size, n in zip(shape.dims, names, strict=True)
            ]
        return [tensor.node_name, tensor.output_index, spec.key, dims, spec.type.dtype_name or None]

    return [list(map(flatten, signature.feeds)), list(map(flatten, signature.fetches))]


def _from_java(feeds: list[Any], fetches: list[Any]) -> Signature:
    return Signature(
        [Feed(TensorId(node, index), *rest) for node, index, *rest in feeds],
        [Fetch(TensorId(node, index), *rest) for node, index, *rest in fetches],
    )
