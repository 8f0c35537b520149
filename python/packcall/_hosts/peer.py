"""Python's end of a connection to Java: the methods that native code calls for rare things."""

from __future__ import annotations

import types

from packcall import _native
from packcall._convert import converters, java_objects, plans
from packcall._core import cancellation, errors, stopping
from packcall._core.function import Function
from packcall._hosts import tracers
from packcall._services import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any

    from packcall._convert.tensors import Export, Placement

_HIDE_FRAMES = True

# Kinds of handle, as in frame.h.
_FUNCTION, _ITERATOR, _FUTURE, _ERROR = 2, 6, 7, 8
_PROXIES = {_ITERATOR: java_objects.JavaIterator, _FUTURE: java_objects.JavaFuture}

_UNSTEERING_HINTS = {int, float, str, bool, bytes, "int", "float", "str", "bool", "bytes"}


def adapt(function: Any) -> Any:
    """`function`, or a wrapper that converts its arguments as its type hints ask."""
    if isinstance(function, Function):
        target = function._live_target()
        adapted = function if isinstance(target, _native.JavaRef) else adapt(target)
        if function._home is None:
            return adapted
        from packcall._services import event_loop

        return event_loop.at_home(adapted, *function._home)
    plain = getattr(function, "__func__", function)
    if isinstance(plain, types.BuiltinFunctionType):
        return function
    if isinstance(plain, types.FunctionType) and not hasattr(plain, "__wrapped__"):
        try:
            hints = [hint for name, hint in plain.__annotations__.items() if name != "return"]
        except Exception:  # from Python 3.14 on, reading them evaluates them
            hints = [None]
        if all(isinstance(hint, type | str) and hint in _UNSTEERING_HINTS for hint in hints):
            return function  # the common case, which needs neither typing nor inspect
    from packcall._convert.binding import steered

    return steered(function)


def adapt_for_objects(function: Any) -> Any:
    """As `adapt`, for a call that brings Java objects."""
    if isinstance(function, types.BuiltinFunctionType):
        return function
    from packcall._convert.java_hints import localizing

    return localizing(function, adapt(function))


class Peer(_native.Peer):
    plan_type = staticmethod(plans.plan_type)
    plan_record = staticmethod(plans.plan_record)
    decode_extension = staticmethod(converters.decode)
    adapt_for_objects = staticmethod(adapt_for_objects)
    locate = staticmethod(errors.locate)
    pause = staticmethod(cancellation.pause)
    follow_tracer = staticmethod(tracers.follow)
    of_pool: Peer | None = None
    """In a worker process, its peer."""
    is_separate = False
    """Whether it is a JVM that Python has spawned or connected to."""
    patience_seconds = 0.2
    """How long a call that has been interrupted at its deadline is waited for."""
    names_apart: object = None
    """Is not None if the names that its Java registers are kept apart from those of others."""
    on_raise: Callable[[BaseException], None] | None = None
    """Is shown each exception that leaves for Java."""
    only_serves = False
    """Whether the Python code beneath a call from Java is only the loop that waits for calls."""

    def __init__(self) -> None:
        self.java_classes: dict[object, type] = {}

    def plan_error(self, kind: type) -> errors.Plan:
        return errors.plan_error(kind)

    def plan_call(self, function: Any) -> Any:
        """What `resolve` in calls.cpp keeps for a function."""
        adapted = adapt(function)
        is_wrapper = adapted is not function and isinstance(adapted, types.FunctionType)
        direct = getattr(adapted, "_packcall_direct", None) if is_wrapper else None
        return (adapted, *direct) if direct else adapted

    def as_asked(self, value: Any, wants: int) -> Any:
        return builtins.find("as_asked")(value, wants)

    def holds(self, value: Any) -> bool:
        """Whether it is a Java object."""
        return isinstance(value, java_objects.JavaObject)

    def interrupt(self, call_id: int) -> float | None:
        """The seconds since it was first asked; -1 if the call is not running; None if refused."""
        return self.call_java("interrupt", call_id)  # type: ignore[no-any-return]

    def exception_class(self, java_class: java_objects.JavaClass, lineage: str) -> Any:
        """What `except` takes for that Throwable."""
        kind = errors.error_class(self, lineage.split())
        kind._java_class = java_class
        return kind

    def after_deadline(self, error: errors.CallTimeoutError, call_id: int) -> None:
        """May do more about a call that is late, and say so in `error`."""

    def call_named(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._call_named(adapt, name, args, kwargs)

    def call_named_with_objects(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._call_named(adapt_for_objects, name, args, kwargs)

    def _call_named(self, adapt: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        if name == "cancel":
            return stopping.stop_calls(self, args[0])
        if name == "hold_java":
            return self.follow_java(*args)
        if name == "open_link":
            return self.open_link()
        if name == "trim_memory":
            return self.trim_memory()
        if name == "call":
            return adapt(args[0])(*args[1:], **kwargs)
        if name == "create":
            import pkgutil

            made = adapt(pkgutil.resolve_name(args[0]))(*args[1:])
            is_awaited = isinstance(made, types.CoroutineType)
            return errors.ByReference(self.run_coroutine(made) if is_awaited else made)
        if name == "call_method":
            return adapt(builtins.find("get_member")(*args[:2]))(*args[2:], **kwargs)
        return builtins.find(name)(*args, **kwargs)

    def follow_java(self, is_open: bool) -> None:
        """Is told when a copy of the jar that could be unloaded has a `Python` open, or none."""

    def open_link(self) -> None:
        """Lets a JVM in another process make one more call at a time."""
        raise NotImplementedError

    def trim_memory(self) -> None:
        """Lets go of what is kept only to make later calls faster."""

    def run_coroutine(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        from packcall._services import event_loop

        return event_loop.run(coroutine)

    def import_handle(self, kind: int, ref: _native.JavaRef, name: str) -> Any:
        if kind == _FUNCTION:
            return Function._make(ref, name)
        if kind == _ERROR:
            return self.import_error(ref, name)
        if kind in _PROXIES:
            return java_objects.proxy(ref, name, _PROXIES[kind])
        return self.import_object(ref, name)

    def reach(self, ref: _native.JavaRef) -> Any:
        """The object of a function, iterator, future or exception, with its Java methods."""
        return self.call_java("asObject", ref)

    def import_object(self, ref: _native.JavaRef, description: str) -> Any:
        return java_objects.proxy(ref, description)

    def import_error(self, ref: _native.JavaRef, description: str) -> BaseException:
        return errors.java_error(ref, description)

    def export_tensor(self, tensor: Any, is_argument: bool) -> Export | None:
        from packcall._convert.tensors import export

        return export(tensor, self.place, is_argument)

    def place(self, array: Any) -> Placement:
        """Puts an array where Java can read it: in row-major order and native byte order."""
        raise NotImplementedError

    def as_bfloat16(self, bits: Any) -> Any:
        from packcall._convert.dlpack import DLTensor

        return DLTensor(bits)
