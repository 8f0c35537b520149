"""Any Python callable as a model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from packcall._convert.binding import steered
from packcall.models._errors import LoadError, quote_names
from packcall.models._runtime import Runtime, Session
from packcall.models._runtimes.callables import Parameters, declared_outputs, name_outputs


class PythonRuntime(Runtime):
    """Loads a callable, or a class whose instances are callable."""

    name = "python"

    def accepts(self, source: object) -> bool:
        return callable(source)

    def open(self, source: Any, **options: Any) -> Session:
        """The options are the arguments of a class, whose instance is closed with the model."""
        owned = isinstance(source, type)
        if options and not owned:
            raise LoadError(
                f"got the options {quote_names(options)} for a function: only a class takes "
                "options, as the arguments of its constructor"
            )
        function = source(**options) if owned else source
        if not callable(function):
            raise LoadError(f"expected a callable, got a {type(function).__name__}")
        if any(map(inspect.iscoroutinefunction, (function, type(function).__call__))):
            raise LoadError("expected a plain function, got an async one: wrap it in asyncio.run")
        return _PythonSession(function, owned)


class _PythonSession(Session):
    def __init__(self, function: Callable[..., Any], owned: bool) -> None:
        self._function = function
        self._as_hinted = steered(function)
        self._owned = owned
        self._parameters = Parameters(function)
        self.inputs = self._parameters.required
        self.optional_inputs = self._parameters.optional
        self.outputs = declared_outputs(self._parameters.returns)

    def run(self, feeds: dict[str, Any], fetches: Sequence[str]) -> Mapping[str, Any]:
        return name_outputs(self._parameters.call(self._as_hinted, feeds))

    def close(self) -> None:
        if self._owned and hasattr(self._function, "close"):
            self._function.close()
