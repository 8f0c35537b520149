"""The packed function: Java's `Function`, name for name."""

from __future__ import annotations

import contextvars
import types

from packcall import _native
from packcall._core import ownership, registry
from packcall._core.value import TVMValue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, TypeVar

    _Target = _native.JavaRef | Callable[..., Any]
    _Decorated = TypeVar("_Decorated")

# id(function) -> (function, arguments). Never changed in place, as tasks share a parent's value.
_pending: contextvars.ContextVar[dict[int, tuple[Function, tuple[Any, ...]]]] = (
    contextvars.ContextVar("pending arguments")
)

# Each turns foreign callables of its own kind into Functions, and returns anything else as it is.
adapters: list[Callable[[Any], Any]] = []


class Function(TVMValue, _native.Callable):
    """A function of either language. `f(1, 2)` returns a plain value; `call` and `invoke` return
    a TVMValue. It is safe to share between threads.

    Get one from `getFunction`, `convertFunc` or a call. Two are equal if they call the same thing.
    """

    __module__ = "packcall"
    isResident: bool = False
    """True for a function from the registry, which `release` leaves alone."""
    _name = "null"
    _handle = 0
    _is_null = True
    _twin: Function | None = None

    def __init__(self) -> None:
        """The null function."""

    @classmethod
    def _make(cls, target: _Target, name: str, resident: bool = False) -> Function:
        function = cls()
        function._target, function._name = target, name
        function.isResident, function._is_null = resident, False
        function._handle = target.id if isinstance(target, _native.JavaRef) else id(target)
        return function

    @classmethod
    def _wrap(cls, function: Any, name: str | None = None) -> Function:
        """A new handle, which nobody owns. With a name, it is resident."""
        for adapt in adapters:
            function = adapt(function)
        if isinstance(function, Function):
            return cls._make(function._live_target(), name or function._name, name is not None)
        if not callable(function):
            raise TypeError(
                f"a {type(function).__name__} cannot be called; give a Python callable, a Java "
                "lambda or functional interface, or a bound Java method"
            )
        label = name or str(getattr(function, "__qualname__", type(function).__name__))
        return cls._make(function, label, name is not None)

    @staticmethod
    def null() -> Function:
        """A placeholder that refuses to be called, and crosses as null."""
        return Function()

    @staticmethod
    def getFunction(name: str) -> Function | None:
        """The function registered under `name`, or None."""
        found = registry.lookup(name)
        return (
            found if found is None or isinstance(found, Function) else Function._wrap(found, name)
        )

    get = getFunction

    @staticmethod
    def require(name: str) -> Function:
        """The function registered under `name`; LookupError, with near names, if there is none."""
        if (found := Function.getFunction(name)) is None:
            raise LookupError(registry.missing(name))
        return found

    @staticmethod
    def get_boxed(name: str, signature: Any) -> Callable[..., Any] | None:
        """The function under `name` as a callable that checks its arguments and result against
        `signature`, such as `Callable[[int, int], int]`. None if there is no such function."""
        found = Function.getFunction(name)
        return found if found is None else registry.builtin("boxed")(found, name, signature)

    @staticmethod
    def register(name: str, function: Any, override: bool = False) -> None:
        """Registers a Python callable, a Java `Function.Callback` or other functional interface,
        or a bound Java method. Raises ValueError if the name is taken, unless `override`."""
        registry.add(name, Function._wrap(function, name), override)

    @staticmethod
    def remove(name: str) -> bool:
        """Removes a name, and tells whether it was there. Handles to the function keep working."""
        return registry.remove(name)

    @staticmethod
    def listNames() -> list[str]:
        """The registered names, sorted."""
        return registry.names()

    @staticmethod
    def convertFunc(function: Any) -> Function:
        """An owned packed function, from anything that `register` takes."""
        owned = Function._wrap(function)
        ownership.own(owned)
        return owned

    def pushArg(self, arg: Any) -> Function:
        """Adds an argument for this context's next `invoke` or `call`."""
        pending = self._take_pending()
        if isinstance(arg, TVMValue) and not isinstance(arg, Function):
            arg = arg.value
        _pending.set({**_pending.get({}), id(self): (self, (*pending, arg))})
        return self

    def pushNull(self) -> Function:
        """Adds None as an argument."""
        return self.pushArg(None)

    def clearArgs(self) -> Function:
        """Drops this context's pending arguments."""
        self._take_pending()
        return self

    def _take_pending(self) -> tuple[Any, ...]:
        table = _pending.get({})
        if id(self) not in table:
            return ()
        _pending.set({key: entry for key, entry in table.items() if key != id(self)})
        return table[id(self)][1]

    def invoke(self) -> TVMValue:
        """Calls with the pending arguments, which are used up even if the call fails."""
        return self.call()

    def call(self, /, *args: Any, **kwargs: Any) -> TVMValue:
        """Calls with the pending arguments and then these."""
        pending = self._take_pending()
        plain = [
            a if isinstance(a, Function) or not isinstance(a, TVMValue) else a.value for a in args
        ]
        try:
            result = self(*pending, *plain, **kwargs)
        except TypeError as error:
            # With no deeper frame, the call itself was refused.
            if pending and error.__traceback__ and not error.__traceback__.tb_next:
                error.args = (f"{error} (pushed earlier: {list(pending)!r:.200})",)
            raise
        if isinstance(result, Function | types.FunctionType | types.MethodType):
            return Function.convertFunc(result)
        return TVMValue(result)

    @property
    def value(self) -> Function:
        """This function."""
        return self

    def isNull(self) -> bool:
        """Whether this is the null function."""
        return self._is_null

    def asFunction(self) -> Function:
        """This function."""
        return self

    def handle(self) -> int:
        """A number that identifies what is called; 0 for the null function."""
        return self._handle

    def copy(self) -> Function:
        """Another owned handle to the same function, released separately."""
        return Function() if self._is_null else Function.convertFunc(self)

    __copy__ = copy

    def release(self) -> None:
        """Lets go of the function. It is safe during a call, and other handles keep working."""
        if not self.isResident:
            self._target = self._twin = None
            ownership.disown(self)

    def _live_target(self) -> _Target:
        target = self._target
        return self._refuse() if target is None else target

    def _refuse(self) -> NoReturn:
        if self._is_null:
            raise RuntimeError("this is the null function; get one from getFunction or convertFunc")
        raise RuntimeError(f"the function {self._name} has been released; copy() one to keep it")

    def _shared(self) -> Function | None:
        """The handle that Java gets, which a release of this one does not affect."""
        if self._is_null:
            return None
        if self.isResident:
            return self
        target = self._live_target()
        self._twin = self._twin or Function._make(target, self._name, resident=True)
        return self._twin

    def __getattr__(self, name: str) -> Any:
        # A Java lambda keeps its interface's methods, such as `apply`.
        target = self._target
        if name[0] != "_" and isinstance(target, _native.JavaRef):
            java_object = target.peer.reach(target)
            if java_object is not None:
                return getattr(java_object, name)
        raise AttributeError(f"'Function' object has no attribute {name!r}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Function) and self._handle == other._handle

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        released = self._target is None and not self._is_null
        return f"Function({self._name}{', released' if released else ''})"


_native.enable_vectorcall(Function)
TVMValue._function_type = Function


def register(name: str, override: bool = False) -> Callable[[_Decorated], _Decorated]:
    """A decorator that registers a function under `name`, and returns it unchanged."""
    if not isinstance(name, str):
        raise TypeError('give the name: write @packcall.register("app.name")')

    def decorate(function: _Decorated) -> _Decorated:
        Function.register(name, function, override)
        return function

    return decorate
