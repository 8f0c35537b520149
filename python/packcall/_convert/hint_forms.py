"""Reads type hints, however they are written: as strings, lazily, or behind aliases."""

from __future__ import annotations

import builtins
import collections.abc as abc
import dataclasses
import inspect
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from packcall._convert.typed import is_model

if sys.version_info >= (3, 14):
    import annotationlib

    _LAZILY = annotationlib.Format.FORWARDREF

    def _annotations(owner: Any) -> dict[str, Any]:
        return annotationlib.get_annotations(owner, format=_LAZILY)

    def signature(function: Any) -> inspect.Signature:
        return inspect.signature(function, annotation_format=_LAZILY)

else:
    _annotations = inspect.get_annotations

    def signature(function: Any) -> inspect.Signature:
        return inspect.signature(function)


UNIONS = (typing.Union, types.UnionType)
_WRAPPERS = ("Annotated", "ClassVar", "Final", "NotRequired", "ReadOnly", "Required")


class _Absorbing(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls

    def __getitem__(cls, _: object) -> Any:
        return cls

    def __call__(cls, *args: object, **kwargs: object) -> Any:
        return cls


class Unresolved(metaclass=_Absorbing):
    """Stands for a name that only type checkers know, so that the rest of its hint still counts."""


@dataclasses.dataclass(frozen=True)
class _Cycle:
    """A quoted name within its own definition: the older way to write a recursive alias."""

    text: str
    resolve: Callable[[], Any] = dataclasses.field(compare=False)

    def __call__(self) -> Any:  # Python 3.10 allows only callables in a union
        return self.resolve()


def form_name(hint: Any) -> str | None:
    """A special form's name, which is the same in typing and in typing_extensions."""
    form = typing.get_origin(hint) or hint
    if form is typing.Annotated:
        return "Annotated"
    is_special = type(form).__module__ in ("typing", "typing_extensions")
    return getattr(form, "_name", None) if is_special else None


def is_typed_dict(kind: object) -> bool:
    """`typing.is_typeddict` does not know those of typing_extensions."""
    return isinstance(kind, type) and issubclass(kind, dict) and hasattr(kind, "__total__")


def written_hints(owner: Any) -> dict[str, Any]:
    """The owner's own hints, unresolved."""
    try:
        return dict(_annotations(owner))
    except Exception:  # it cannot have any, or a lazy one raised
        return {}


def hints_of(owner: Any) -> dict[str, Any]:
    """Of a function, a module, or a class, which may have type arguments as in `Box[Item]`."""
    kind = typing.get_origin(owner) or owner
    if not isinstance(kind, type):
        return _resolved(written_hints(owner), owner)
    if is_model(kind):  # pydantic has put the type arguments in
        fields = kind.model_fields  # type: ignore[attr-defined]
        return _resolved({name: field.annotation for name, field in fields.items()}, kind)
    arguments = _inherited_arguments(owner)
    return {
        name: _substitute(hint, arguments.get(base, {}), kind)
        for base in reversed(kind.__mro__)
        for name, hint in _resolved(written_hints(base), base).items()
    }


def _resolved(hints: dict[str, Any], owner: Any) -> dict[str, Any]:
    names = {each.__name__: each for each in _type_parameters(owner, "__type_params__")}
    if isinstance(owner, types.ModuleType):
        scope = vars(owner)
    elif isinstance(owner, type):
        scope = _module_scope(owner.__module__)
        # As in `date: date = None`, a member may have the name of a type.
        taken = (hints, scope, vars(builtins))
        names |= {k: v for k, v in vars(owner).items() if not any(k in each for each in taken)}
        if "<locals>" in owner.__qualname__:
            names[owner.__name__] = owner
    else:
        source = inspect.unwrap(owner)
        scope = getattr(source, "__globals__", _module_scope(getattr(source, "__module__", "")))
        names |= {k: v for k, v in _siblings(source, scope).items() if k not in scope}
    return {name: _resolve(hint, scope, names) for name, hint in hints.items()}


def _siblings(method: Any, scope: dict[str, Any]) -> dict[str, Any]:
    """The classes that are nested in a method's class."""
    for name in getattr(method, "__qualname__", "").split(".")[:-1] or [""]:
        scope = getattr(scope.get(name), "__dict__", {})
    return {name: member for name, member in scope.items() if isinstance(member, type)}


def _module_scope(name: str | None) -> dict[str, Any]:
    return getattr(sys.modules.get(name or ""), "__dict__", {})


def _resolve(
    hint: Any, scope: dict[str, Any], names: dict[str, Any], inside: tuple[str, ...] = ()
) -> Any:
    """Not `typing.get_type_hints`, which gives up on all hints if one name is missing."""

    def evaluate(leaf: Any) -> Any:
        if not isinstance(leaf, str | typing.ForwardRef):
            return leaf
        text = leaf if isinstance(leaf, str) else leaf.__forward_arg__
        if text in inside:
            return _Cycle(text, lambda: _resolve(leaf, scope, names))
        home = _module_scope(getattr(leaf, "__forward_module__", None)) or scope
        known = dict(names)
        while True:
            try:
                if hasattr(leaf, "evaluate"):  # a lazy one, which knows its enclosing function
                    found = leaf.evaluate(globals=home, locals=known)
                else:
                    found = eval(text, home, known)
                if isinstance(found, str) and found == text:
                    return Unresolved
                return _resolve(found, home, names, (*inside, text))
            except NameError as error:
                if not error.name or error.name in known:
                    return Unresolved
                known[error.name] = Unresolved
            except Exception:
                return Unresolved

    return _rewrite(hint, evaluate)


def _rewrite(hint: Any, replace: Callable[[Any], Any]) -> Any:
    """The hint with each of its leaves replaced."""
    if isinstance(hint, list):  # a Callable's parameters
        return [_rewrite(each, replace) for each in hint]
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if form_name(hint) == "Annotated" and parts:
        return _rewrite(parts[0], replace)
    if not parts or form_name(hint) == "Literal":
        return replace(hint)
    changed = tuple(_rewrite(part, replace) for part in parts)
    if changed == parts:
        return hint
    if origin in UNIONS:
        return _union_of(changed)
    generic: Any = typing.Callable
    return generic[changed] if origin is abc.Callable else types.GenericAlias(origin, changed)


def _union_of(options: tuple[Any, ...]) -> Any:
    return typing.Union[options]  # noqa: UP007


def _type_parameters(owner: Any, attribute: str) -> tuple[Any, ...]:
    found = getattr(owner, attribute, ())
    return found if isinstance(found, tuple) else ()


def _arguments(hint: Any, attribute: str) -> dict[Any, Any]:
    parameters = _type_parameters(typing.get_origin(hint), attribute)
    if any(type(each).__name__ == "TypeVarTuple" for each in parameters):
        return {}
    return dict(zip(parameters, typing.get_args(hint), strict=False))


def _inherited_arguments(hint: Any) -> dict[type, dict[Any, Any]]:
    """For the class and each generic ancestor, what its type variables stand for."""
    kind, own = typing.get_origin(hint) or hint, _arguments(hint, "__parameters__")
    found = {kind: own}
    for base in getattr(kind, "__dict__", {}).get("__orig_bases__", getattr(kind, "__bases__", ())):
        found = _inherited_arguments(_substitute(base, own)) | found
    return found


def _substitute(hint: Any, arguments: dict[Any, Any], self_type: Any = Any) -> Any:
    def replace(leaf: Any) -> Any:
        if isinstance(leaf, typing.TypeVar):
            return arguments.get(leaf, leaf)
        return self_type if form_name(leaf) == "Self" else leaf

    return _rewrite(hint, replace)


def alias_of(hint: Any) -> Any:
    """The alias that `hint` names, with type arguments or without; else None."""
    alias = typing.get_origin(hint) or hint
    return alias if type(alias).__name__ in ("TypeAliasType", _Cycle.__name__) else None


def _lazy_part(owner: Any, attribute: str) -> Any:
    """An alias's value or a type variable's bounds, which are evaluated as they are read."""
    try:
        value = getattr(owner, attribute)
    except Exception:
        return Unresolved
    if isinstance(value, tuple):
        value = _union_of(value) if value else None
    names = {each.__name__: each for each in _type_parameters(owner, "__type_params__")}
    return _resolve(value, _module_scope(owner.__module__), {owner.__name__: owner, **names})


def expand(hint: Any) -> Any:
    """What an alias stands for."""
    alias = alias_of(hint)
    if isinstance(alias, _Cycle):
        return alias.resolve()
    return _substitute(_lazy_part(alias, "__value__"), _arguments(hint, "__type_params__"))


def mentions(hint: Any, wanted: Any, seen: tuple[Any, ...] = ()) -> bool:
    """Whether `wanted` is part of `hint`, or of an alias in it."""
    if (typing.get_origin(hint) or hint) is wanted:
        return True
    alias = alias_of(hint)
    is_new = alias is not None and alias not in seen
    if is_new and mentions(expand(alias), wanted, (*seen, alias)):
        return True
    parts = hint if isinstance(hint, list) else typing.get_args(hint)
    return any(mentions(part, wanted, seen) for part in parts)


def bare(hint: Any) -> Any:
    """The hint without what makes no difference to its values. A recursive alias stays."""
    if form_name(hint) in _WRAPPERS:
        return bare(next(iter(typing.get_args(hint)), Any))
    if isinstance(hint, dataclasses.InitVar):
        return bare(hint.type)
    if isinstance(hint, typing.TypeVar):
        return bare(_lazy_part(hint, "__bound__") or _lazy_part(hint, "__constraints__") or Any)
    if type(hint).__name__ == "NewType":
        return bare(hint.__supertype__)
    if (alias := alias_of(hint)) is not None:
        is_recursive = isinstance(alias, _Cycle) or mentions(expand(alias), alias)
        return hint if is_recursive else bare(expand(hint))
    return type(None) if hint is None else hint


def cases(hint: Any) -> list[Any]:
    """The bare cases of a union, through any aliases; of any other hint, itself."""
    hint = bare(hint)
    if alias_of(hint) is not None:
        return cases(expand(hint))
    if typing.get_origin(hint) in UNIONS:
        return [case for part in typing.get_args(hint) for case in cases(part)]
    return [hint]
