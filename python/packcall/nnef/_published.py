"""Finds the registry that a graph names: given by the caller, built in, or published."""

from __future__ import annotations

from collections.abc import Sequence

import packcall

from ._errors import NnefError, brief
from ._java import from_java
from ._operators import standard, tract_core
from ._registry import PUBLISHED_PREFIX, Registry

_UNSUPPORTED = {
    "tract_pulse": "streaming axes are not supported; export the model before it is pulsed",
    **dict.fromkeys(
        ("tract_extra", "tract_onnx", "tract_resource", "tract_transformers"),
        "of tract's registries only tract_core is built in",
    ),
}


def find_registry(id: str, given: Sequence[Registry] = ()) -> Registry:
    """Return the registry called `id`, or raise an error that says how to supply it."""
    if not isinstance(id, str):
        raise TypeError(f"expected a Registry or its id, not {brief(id)}")
    known = [*given, standard(), tract_core()]
    for registry in known:
        if registry.id == id:
            return registry
    publisher = packcall.Function.get(PUBLISHED_PREFIX + id)
    if publisher is not None:
        published = publisher()
        return published if isinstance(published, Registry) else from_java(id, published)
    remedy = _UNSUPPORTED.get(id, "pass it to load(path, registries=[...]), or publish() it first")
    ids = ", ".join(registry.id for registry in known)
    raise NnefError(f"unknown registry {brief(id)} (known: {ids}); {remedy}")
