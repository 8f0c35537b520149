"""Applies type hints to whole calls, and checks a Java method against a Python signature."""

from __future__ import annotations

import functools
import inspect
import typing
import weakref
from collections.abc import Callable
from typing import Any

from packcall import _native
from packcall._convert import hint_forms
from packcall._convert.direct_arguments import expectations
from packcall._convert.hints import converter, snake_case
from packcall._convert.mismatch import Convert, Mismatch
from packcall._convert.table_hints import kind_of
from packcall._core.errors import did_you_mean
from packcall._core.function import Function

_HIDE_FRAMES = True

# For positions, for keywords, for *args and for **kwargs.
_Steering = tuple[list[Convert | None], dict[str, Convert | None], Convert | None, Convert | None]
# Is given a hint, and whether the default is None.
_ConverterFor = Callable[[Any, bool], Convert | None]

# A dataclass, a named tuple and a pydantic model each take their fields as arguments.
_FIELD_TABLES = ("__dataclass_fields__", "_field_defaults", "model_fields")

# By the function behind a bound method, which is made anew for each call.
_method_steering: weakref.WeakKeyDictionary[Any, dict[Any, _Steering]] = weakref.WeakKeyDictionary()


def _signature(function: Any) -> inspect.Signature | None:
    if isinstance(function, Function):
        function = function._live_target()
    try:
        return hint_forms.signature(function)
    except (TypeError, ValueError):
        return None


def _hint_source(function: Any) -> Any:
    if isinstance(function, Function):
        function = function._live_target()
    while isinstance(function, functools.partial):
        function = function.func
    if isinstance(function, type):
        has_fields = any(hasattr(function, name) for name in _FIELD_TABLES)
        return function if has_fields else function.__init__  # type: ignore[misc]
    function = inspect.unwrap(function)
    return function if inspect.isroutine(function) else type(function).__call__


def _usual_converter(hint: Any, is_optional: bool) -> Convert | None:
    convert = converter(hint)
    return converter(typing.Optional[hint]) if is_optional and convert else convert  # noqa: UP045


def parameter_hints(function: Any, converter_for: _ConverterFor = _usual_converter) -> _Steering:
    key = function.__func__ if inspect.ismethod(function) else None
    if not inspect.isfunction(key):
        return _plan(function, converter_for)
    known = _method_steering.setdefault(key, {})
    if converter_for not in known:
        known[converter_for] = _plan(function, converter_for)
    return known[converter_for]


def _plan(function: Any, converter_for: _ConverterFor) -> _Steering:
    signature = _signature(function)
    hints = hint_forms.hints_of(_hint_source(function)) if signature else {}
    named: dict[str, Convert | None] = {}
    positional, rest, other_names = [], None, None
    for name, parameter in signature.parameters.items() if signature else ():
        convert = converter_for(hints.get(name, Any), parameter.default is None)
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = convert
        elif parameter.kind is parameter.VAR_KEYWORD:
            other_names = convert
            if hint_forms.form_name(hints.get(name)) == "Unpack":
                keywords = hint_forms.hints_of(hint_forms.bare(*typing.get_args(hints[name])))
                named |= {keyword: converter_for(hint, False) for keyword, hint in keywords.items()}
        else:
            named[name] = convert
            if parameter.kind is not parameter.KEYWORD_ONLY:
                positional.append(convert)
    return positional, named, rest, other_names


def takes_tables(function: Any, keywords: list[str | None]) -> list[bool]:
    """For each of a Java method's parameters, given as its keyword or None."""

    def is_frame(hint: Any, _is_optional: bool) -> Any:
        kinds = [typing.get_origin(case) or case for case in hint_forms.cases(hint)]
        frames = [
            isinstance(kind, type) and kind_of(kind) for kind in kinds if kind is not type(None)
        ]
        return all(frame and frame[1] != "Series" for frame in frames)

    target = function._live_target() if isinstance(function, Function) else function
    if ask := getattr(
        type(owner := getattr(target, "__self__", None)), "_packcall_takes_tables", None
    ):
        return [ask(owner)] * len(keywords)
    positional, named, _, _ = _plan(function, is_frame)
    places = iter(positional)
    return [bool(next(places, None) if name is None else named.get(name)) for name in keywords]


def steered(function: Any) -> Any:
    positional, _, rest, _ = steering = parameter_hints(function)
    call = with_converted(function, steering)
    if call is not function and not rest and (expected := expectations(positional)):
        call._packcall_direct = (function, expected)
    return call


def with_converted(function: Any, steering: _Steering) -> Any:
    positional, named, rest, other_names = steering
    if not (rest or other_names or any(named.values())):
        return function

    def call(*args: Any, **kwargs: Any) -> Any:
        place: int | str = 0
        try:
            converted = list(args)
            for place, value in enumerate(args):
                if convert := (positional[place] if place < len(positional) else rest):
                    converted[place] = convert(value)
            for place, value in kwargs.items():
                if convert := named.get(place, other_names):
                    kwargs[place] = convert(value)
        except Mismatch as error:
            raise error.at(f"argument {place + 1 if isinstance(place, int) else place!r}") from None
        return function(*converted, **kwargs)

    return call


def check_arity(function: Any, count: int, keywords: list[str], varargs: bool = False) -> None:
    """Raises TypeError unless `function` can be called so. With `varargs`, more may follow."""
    if (signature := _signature(function)) is None:
        return
    try:
        (signature.bind_partial if varargs else signature.bind)(
            *range(count), **dict.fromkeys(keywords)
        )
    except TypeError as error:
        name = getattr(function, "_name", None) or getattr(function, "__name__", "the function")
        raise TypeError(f"{name}{signature} cannot take {count} argument(s): {error}") from None


def bind_member(
    owner: Any,
    name: str,
    count: int,
    keywords: list[str],
    varargs: bool,
    may_read: bool,
    may_call_owner: bool,
) -> Any:
    """The function that a Java method of this name and arity stands for.

    With `may_read`, an attribute will do. With `may_call_owner`, so will a callable owner.
    """
    candidates = (name, snake_case(name), snake_case(name).removesuffix("_"))
    for found in candidates:
        declared = inspect.getattr_static(type(owner), found, None)
        is_property = isinstance(declared, property | functools.cached_property)
        if is_property or hasattr(owner, found):
            break
    else:
        if may_call_owner and callable(owner):
            check_arity(owner, count, keywords, varargs)
            return Function._wrap(owner)._shared()
        label = getattr(owner, "__name__", type(owner).__name__)
        wanted = " or ".join(map(repr, dict.fromkeys(candidates)))
        raise LookupError(f"{label} has no {wanted}{did_you_mean(candidates[1], dir(owner))}")
    if is_property or not callable(function := getattr(owner, found)):
        if not may_read:
            raise TypeError(f"{found!r} is not a function; to read it, declare no parameters")
        return lambda: getattr(owner, found)
    check_arity(function, count, keywords, varargs)
    return Function._wrap(function)._shared()


def bind_close(owner: Any) -> Callable[[], None]:
    """For Java's AutoCloseable, which an owner with no `close` may be bound to as well."""
    return lambda: owner.close() if hasattr(owner, "close") else None


def boxed(function: Function, name: str, signature: Any) -> Callable[..., Any]:
    parts = typing.get_args(signature)
    if typing.get_origin(signature) is not typing.get_origin(Callable[[], None]):
        raise TypeError(f"give the signature as Callable[[int, int], int], not {signature!r}")
    checks = None if parts[0] is ... else [converter(hint, strict=True) for hint in parts[0]]
    check_result = converter(parts[1], strict=True)
    if checks is not None:
        check_arity(function, len(checks), [])

    def checked(check: Convert | None, value: Any, place: str) -> Any:
        try:
            return check(value) if check else value
        except Mismatch as error:
            raise error.at(f"{name}: {place}") from None

    def call(*args: Any) -> Any:
        if checks is not None:
            if len(args) != len(checks):
                raise TypeError(f"{name} takes {len(checks)} argument(s), not {len(args)}")
            pairs = enumerate(zip(checks, args, strict=True), 1)
            args = tuple(checked(check, value, f"argument {i}") for i, (check, value) in pairs)
        return _native.convert_reply(
            functools.partial(function, *args), lambda value: checked(check_result, value, "result")
        )

    call.__name__ = call.__qualname__ = name
    return call
