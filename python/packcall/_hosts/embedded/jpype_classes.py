"""Teaches JPype's classes about packcall's functions, exceptions and proxies."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from packcall import _native
from packcall._convert.java_objects import JavaConstant, JavaObject
from packcall._core.errors import UNFIT_ARGUMENTS, detached
from packcall._core.function import Function

_HIDE_FRAMES = True

_Peers = Callable[[], list[_native.Peer]]
_AsJPype = Callable[[Function, Any], Any]


def extend(open_peers: _Peers, as_jpype: _AsJPype) -> None:
    """For a JPype that has just started."""
    import jpype

    def natural(value: object) -> Any:
        return open_peers()[0].call_java("identity", value)

    @jpype.JImplementationFor("java.util.concurrent.CompletionStage")
    class _Awaitable:
        def __await__(self) -> Any:
            return natural(self).__await__()

    @jpype.JImplementationFor("java.util.stream.BaseStream")
    class _Iterable:
        def __iter__(self) -> Any:
            return natural(self)

    @jpype.JImplementationFor(UNFIT_ARGUMENTS, base=True)
    class _Unfit(TypeError):
        pass

    @jpype.JImplementationFor("java.lang.Throwable")
    class _Picklable:
        def __reduce__(self) -> Any:
            return detached(str(self))

    def original(error: BaseException) -> BaseException:
        """A Python exception that comes out of a call of JPype's is itself again."""
        if type(error).__name__ == "org.packcall.PythonException":
            for peer in open_peers():
                if not isinstance(found := peer.call_java("identity", error), jpype.JException):
                    return found if isinstance(found, BaseException) else error
        return error

    native = sys.modules["_jpype"]
    _native.translate_errors(native._JMethod, native._JClass, original)
    _accept_functions(jpype, as_jpype)


class _Where(type):
    """JPype chooses a conversion by `isinstance`, which for one of these asks a test."""

    test: Callable[[Any], bool]

    def __instancecheck__(cls, value: object) -> bool:
        return cls.test(value)


def _convert_where(jpype: Any, kind: Any, test: Callable[[Any], bool], convert: Any) -> None:
    jpype.JConversion(kind, instanceof=_Where("packcall", (), {"test": test}))(convert)


def _for_every_class(jpype: Any, action: Callable[[Any], None]) -> None:
    """Those that JPype has now, and later ones as it makes them, when they cannot convert yet."""
    hints = jpype._jcustomizer.JClassHints  # no public hook sees every interface
    initialize = hints.applyInitializer

    def initialize_and_act(self: object, kind: Any) -> None:
        initialize(self, kind)
        action(kind)

    hints.applyInitializer = initialize_and_act
    for kind in known_classes():
        action(kind)


def known_classes() -> set[Any]:
    """Those that JPype has made so far, of any class loader."""
    pending = [sys.modules["_jpype"]._JObject]
    seen: set[Any] = set()
    while pending:
        unseen = set(type.__subclasses__(pending.pop())) - seen
        seen |= unseen
        pending += unseen
    return {kind for kind in seen if hasattr(kind, "class_")}


def _accept_functions(jpype: Any, as_jpype: _AsJPype) -> None:
    def convert(kind: Any, function: Function) -> Any:
        return as_jpype(function, kind)

    def accept(kind: Any) -> None:
        def takes(value: object) -> bool:
            return type(value) is Function and kind._canConvertToJava(len) != "none"

        if kind.__name__ in ("java.lang.Object", "org.packcall.Function"):
            jpype.JConversion(kind, instanceof=Function)(convert)
        elif kind.class_.isInterface():
            _convert_where(jpype, kind, takes, convert)

    _for_every_class(jpype, accept)
    exact = {bool: jpype.JBoolean, int: jpype.JLong, float: jpype.JDouble, str: jpype.JString}

    def as_function(value: object) -> object:
        is_ours = isinstance(value, Function)
        return as_jpype(value, jpype.JClass("java.lang.Object")) if is_ours else value  # type: ignore[arg-type]

    # JPype finds several overloads of these equally good.
    @jpype.JImplementationFor("org.packcall.Function")
    class _Function:
        def __jclass_init__(cls: Any) -> None:
            push, register = cls.pushArg, cls.register

            def pushArg(self: object, arg: object) -> Any:
                return push(self, exact.get(type(arg), as_function)(arg))

            cls._customize("pushArg", pushArg)
            cls._customize("register", staticmethod(lambda *a: register(*map(as_function, a))))

    @jpype.JImplementationFor("org.packcall.Python")
    class _Python:
        def __jclass_init__(cls: Any) -> None:
            register = cls.register
            cls._customize("register", lambda *args: register(*map(as_function, args)))


def raised_in_proxy(error: Any) -> BaseException:
    """The Python exception that JPype has sent through Java, which only JPype can unpack."""
    try:
        sys.modules["jpype"].JClass("java.util.Optional").empty().orElseThrow(lambda: error)
    except BaseException as original:
        return original
    raise AssertionError


def _twin(_kind: object, value: Any) -> Any:
    proxy = value._object if isinstance(value, JavaConstant) else value
    if "_twin" not in vars(proxy):
        peer = proxy._peer
        vars(proxy)["_twin"] = None if peer.is_separate else peer.reach(proxy._ref)
    return vars(proxy)["_twin"]


def accept_proxies(jpype: Any) -> None:
    """It slows JPype's choice of an overload, so it waits until there is a proxy."""
    proxies = (JavaObject, JavaConstant)

    def accept(kind: Any) -> None:
        def takes(value: object) -> bool:
            return isinstance(value, proxies) and isinstance(_twin(kind, value), kind)

        _convert_where(jpype, kind, takes, _twin)

    _for_every_class(jpype, accept)
