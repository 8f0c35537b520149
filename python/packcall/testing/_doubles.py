"""Stand-ins for packed functions that record how they were called."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from packcall._core.function import Function
from packcall._hosts.peer import adapt
from packcall.testing._isolation import SavedRegistry

_HIDE_FRAMES = True


@dataclasses.dataclass
class Call:
    """One call. `result` or `error` is set when it ends."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any = None
    error: BaseException | None = None


class Spy:
    """A callable that passes each call on to `function`, from any thread, and records it.

    `function` is anything that `Function.register` takes.
    """

    def __init__(self, function: Any) -> None:
        self.calls: list[Call] = []
        """The calls so far, in the order in which they began."""
        self._function = Function._wrap(function)
        # So that Java's arguments are steered by the hints, and its bindings checked, as before.
        self.__wrapped__ = self._function._live_target()

    @property
    def args(self) -> list[tuple[Any, ...]]:
        """The positional arguments of each call."""
        return [call.args for call in self.calls]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        call = Call(args, kwargs)
        self.calls.append(call)
        try:
            call.result = self._function(*args, **kwargs)
        except BaseException as error:
            call.error = error
            raise
        return _awaited(call, call.result) if inspect.iscoroutine(call.result) else call.result

    def __repr__(self) -> str:
        return f"<Spy on {self._function._name}, called {len(self.calls)} time(s)>"


async def _awaited(call: Call, pending: Awaitable[Any]) -> Any:
    call.result = None
    try:
        call.result = await pending
    except BaseException as error:
        call.error = error
        raise
    return call.result


class Fakes:
    """Replaces registered functions for both languages, until the registry is restored.

    The `fakes` fixture restores it after the test, and `with Fakes() as fakes:` after the block.
    A handle that was looked up earlier keeps calling the original.
    """

    def __init__(self) -> None:
        self._spies: list[Spy] = []
        self._saved: list[SavedRegistry] = []

    def __enter__(self) -> Fakes:
        self._saved.append(SavedRegistry())
        return self

    def __exit__(self, *_error: object) -> None:
        self._saved.pop().restore()

    def spy(self, name: str) -> Spy:
        """Records the calls of the function `name`, which still does the work.

        Raises LookupError if there is no such function.
        """
        return self.fake(name, Function.require(name))

    def fake(
        self,
        name: str,
        function: Any = None,
        *,
        returns: Any = None,
        raises: BaseException | type[BaseException] | None = None,
    ) -> Spy:
        """Registers a stand-in that calls `function`, returns `returns` or raises `raises`."""
        if sum(choice is not None for choice in (function, returns, raises)) > 1:
            raise TypeError(f"fake({name!r}): give only one of a function, returns= and raises=")

        def canned(*_args: Any, **_kwargs: Any) -> Any:
            if raises is not None:
                raise raises
            return returns

        spy = Spy(canned if function is None else function)
        Function.register(name, spy, override=True)
        self._spies.append(spy)
        return spy

    def _forget_calls(self) -> None:
        """What was recorded may hold handles, which are not the test's to release."""
        for spy in self._spies:
            spy.calls = []


def reporting_to(recorder: Callable[..., Any], function: Function) -> Callable[..., Any]:
    """`function`, with the arguments of each call sent to `recorder` first."""
    steered = adapt(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        recorder(args, kwargs)
        return steered(*args, **kwargs)

    return call
