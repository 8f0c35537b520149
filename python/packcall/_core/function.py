"""The packed function: Java's `Function`, name for name."""

from __future__ import annotations

import _thread
import contextvars
import sys
import types

from packcall import _native
from packcall._core import ownership, registry
from packcall._core.value import TVMValue

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    import datetime
    import inspect
    from collections.abc import Callable
    from typing import Any, NoReturn, TypeVar

    _Target = _native.JavaRef | Callable[..., Any]
    _Decorated = TypeVar("_Decorated")

# (id(function), thread or 0) -> (function, arguments).
# Never changed in place, as tasks share a parent's value.
_pending: contextvars.ContextVar[dict[tuple[int, int], tuple[Function, tuple[Any, ...]]]] = (
    contextvars.ContextVar("pending arguments")
)

# Each turns foreign callables of its own kind into Functions, and returns anything else as it is.
adapters: list[Callable[[Any], Any]] = []


class JavaCallable:
    """A target that is Python's only in name: all it does is call Java."""

    peer: Any

    def overloads(self) -> list[Any]:
        raise NotImplementedError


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
    _home: tuple[asyncio.AbstractEventLoop, int] | None = None
    """The loop that it was made from, and that loop's thread."""
    _untimed: Function | None = None
    _module = ""
    """The module that registered it."""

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
            made = cls._make(function._live_target(), name or function._name, name is not None)
            made._home = function._home
            return made
        if not callable(function):
            raise TypeError(
                f"a {type(function).__name__} cannot be called; give a Python callable, a Java "
                "lambda or functional interface, or a bound Java method"
            )
        label = name or str(getattr(function, "__qualname__", type(function).__name__))
        made = cls._make(function, label, name is not None)
        asyncio = sys.modules.get("asyncio")
        if loop := hasattr(asyncio, "run") and asyncio._get_running_loop():  # type: ignore[union-attr]
            made._home = loop, _thread.get_ident()
        return made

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
        resident = Function._wrap(function, name)
        resident._module = _calling_module()
        registry.add(name, resident, override)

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
        _pending.set({**_pending.get({}), self._pending_key(): (self, (*pending, arg))})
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
        if not table or (own := self._pending_key()) not in table:
            return ()
        _pending.set({key: entry for key, entry in table.items() if key != own})
        return table[own][1]

    def _pending_key(self) -> tuple[int, int]:
        """Where new threads begin with a copy of the context, they must not get the arguments."""
        is_inherited = getattr(sys.flags, "thread_inherit_context", False)
        return id(self), _thread.get_native_id() if is_inherited else 0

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

    async def callAsync(self, /, *args: Any, **kwargs: Any) -> Any:
        """Calls on another thread, and gives a plain value. Cancelling it stops the call."""
        from packcall._core.errands import call_async

        return await call_async(self, args, kwargs)

    def withTimeout(self, timeout: float | datetime.timedelta) -> Function:
        """A view that shares this handle. Its calls run on another thread, and after so many
        seconds they are stopped and raise CallTimeoutError."""
        from packcall._core import errands

        target = self._live_target()
        untimed = target.function if isinstance(target, errands.Timed) else self
        timed = errands.Timed(untimed, errands.seconds_of(timeout))
        view = Function._make(timed, self._name, resident=True)
        view._handle, view._home, view._untimed = self._handle, self._home, untimed
        return view

    def _peer(self) -> Any:
        """That of a Java function; None for a Python one."""
        target = self._target
        return target.peer if isinstance(target, _native.JavaRef | JavaCallable) else None

    def _describe(self) -> tuple[inspect.Signature, str]:
        from packcall._core.signatures import describe

        target = (self._untimed or self)._target
        try:
            if isinstance(target, _native.JavaRef):
                overloads = target.peer.call_java("signatures", target, None)
            else:
                overloads = target.overloads() if isinstance(target, JavaCallable) else None
        except RuntimeError:  # its JVM is out of reach
            overloads = []
        return describe(self._name, target, overloads)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_null:
            return Function, ()
        registered = registry.lookup(self._name)
        if registered is None or Function._wrap(registered) != self:
            raise TypeError(
                f"the function {self._name} is not registered in this process, and is pickled "
                "only by name; register it, and pickle what Function.require gives"
            )
        seconds = self._untimed and self._live_target().seconds  # type: ignore[union-attr]
        return Function._unpickle, (self._name, getattr(registered, "_module", ""), seconds)

    @staticmethod
    def _unpickle(name: str, module: str, seconds: float | None) -> Function:
        """Stored pickles name this."""
        problem = ""
        if registry.lookup(name) is None and module not in ("", "__main__"):
            try:
                __import__(module)
            except ImportError as error:
                problem = f" ({error})"
        if (found := Function.getFunction(name)) is None:
            raise LookupError(
                f"cannot unpickle the function {name!r}, which is not registered in this process"
                f"{problem}; register it as a module is imported, or as each worker starts"
            )
        return found.withTimeout(seconds) if seconds else found

    def __deepcopy__(self, _memo: object) -> Function:
        return self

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
        self._twin._home = self._home
        return self._twin

    def _find_attribute(self, name: str) -> Any:
        if name in ("__name__", "__qualname__"):
            return self._name
        if name == "__signature__":
            return self._describe()[0]
        # A Java lambda keeps its interface's methods, such as `apply`.
        target = self._target
        if name[:1] != "_" and isinstance(target, _native.JavaRef):
            java_object = target.peer.reach(target)
            if java_object is not None:
                return getattr(java_object, name)
        raise AttributeError(f"'Function' object has no attribute {name!r}")

    if TYPE_CHECKING:  # which must refuse a misspelt method
        __name__: str
    else:
        __getattr__ = _find_attribute

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Function) or self._handle != other._handle:
            return False
        peers = self._peer(), other._peer()  # each JVM numbers its own
        return None in peers or peers[0] is peers[1]

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        released = self._target is None and not self._is_null
        return f"Function({self._name}{', released' if released else ''})"


class _Help:
    """A function's own `__doc__`, and for the class, the class's."""

    text = Function.__doc__

    def __get__(self, function: Function | None, _owner: object) -> str | None:
        return self.text if function is None else function._describe()[1]


def _calling_module() -> str:
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("packcall."):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__", ""))


Function.__doc__ = _Help()  # type: ignore[assignment]
Function._unpickle.__module__ = "packcall"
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
