"""The packed functions under `packcall.`: most of Java's API is calls to these."""

from __future__ import annotations

import importlib
import sys

from packcall import _native
from packcall._core import ownership, registry
from packcall._core.errors import ByReference
from packcall._core.function import Function
from packcall._hosts.embedded import jpype_bridge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HIDE_FRAMES = True

_on_close: dict[int, list[Callable[[], None]]] = {}


def _main() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def _exec(owner: int, code: str) -> None:
    token = registry.current_owner.set(owner)
    try:
        # Not compiled with this module's __future__ flags, which would turn hints into strings.
        exec(compile(code.removeprefix("\ufeff"), "<exec>", "exec", dont_inherit=True), _main())
    finally:
        registry.current_owner.reset(token)


def _eval(expression: str) -> Any:
    source = expression.removeprefix("\ufeff").lstrip()
    return eval(compile(source, "<eval>", "eval", dont_inherit=True), _main())


def _register(owner: int, name: str, function: Any, override: bool) -> None:
    token = registry.current_owner.set(owner)
    try:
        Function.register(name, function, override)
    finally:
        registry.current_owner.reset(token)


def _function_in(owner: Any, name: str) -> Any:
    from packcall._core.module import member

    function = member(owner, name)
    # Classes and other callables are wrapped, so that Java sees a Function.
    is_plain = isinstance(function, type(_main) | type(len))
    return function if is_plain else Function._wrap(function, name)


def _add_path(owner: int, folder: str) -> None:
    sys.path.insert(0, folder)
    importlib.invalidate_caches()
    on_close(owner, lambda: sys.path.remove(folder) if folder in sys.path else None)


def on_close(owner: int, undo: Callable[[], None]) -> None:
    _on_close.setdefault(owner, []).append(undo)


def _close(owner: int) -> None:
    registry.remove_owned_by(owner)
    for undo in reversed(_on_close.pop(owner, [])):
        undo()


def _see_application_classes() -> None:
    if "jpype" in sys.modules:
        jpype_bridge.see_application_classes(jpype_bridge.open_peers()[-1])


# A string names a function that is imported when it is first called.
_TABLE: dict[str, Any] = {
    "exec": _exec,
    "eval": _eval,
    "import": importlib.import_module,
    "identity": lambda value: value,
    "reference": ByReference,
    "add_path": _add_path,
    "close": _close,
    "lookup": Function.getFunction,
    "missing": registry.missing,
    "register": _register,
    "remove": registry.remove,
    "names": registry.names,
    "function_in": _function_in,
    "set_attribute": setattr,
    "live_handles": ownership.python_count,
    "live_handle_sites": ownership.python_sites,
    "trace_handles": ownership.trace_python,
    "trim_heap": _native.trim_heap,
    "see_application_classes": _see_application_classes,
    "DLTensor": "_convert.dlpack:DLTensor",
    "add_resources": "_services.resources:install",
    "advance": "_services.streams:advance",
    "bind_close": "_convert.binding:bind_close",
    "bind_member": "_convert.binding:bind_member",
    "check_arity": "_convert.binding:check_arity",
    "check_cast": "_services.objects:check_cast",
    "close_cursor": "_services.streams:close",
    "cursor": "_services.streams:Cursor",
    "empty": "_convert.tensors:empty",
    "equal": "_services.objects:equal",
    "exit": "_hosts.embedded.java_host:run_exit_handlers",
    "field_values": "_services.objects:field_values",
    "fields": "_services.objects:fields",
    "from_json": "_services.object_json:from_json",
    "get_member": "_services.objects:get",
    "global_avg_pool2d": "_services.global_pool:global_avg_pool2d",
    "global_max_pool2d": "_services.global_pool:global_max_pool2d",
    "hash": "_services.objects:structural_hash",
    "load_library": "_services.tvm:load_library",
    "route_logging": "_services.logs:route_logging",
    "route_output": "_services.logs:route_output",
    "same": "_services.object_ref:same",
    "show": "_services.objects:show",
    "to_json": "_services.object_json:to_json",
    "type_keys": "_services.objects:type_keys",
}


def find(name: str) -> Callable[..., Any]:
    function = _TABLE[name]
    if isinstance(function, str):
        module, attribute = function.split(":")
        function = _TABLE[name] = getattr(importlib.import_module(f"packcall.{module}"), attribute)
    return function  # type: ignore[no-any-return]


def lookup(full_name: str) -> Callable[..., Any] | None:
    name = full_name.removeprefix(registry.RESERVED)
    return find(name) if name in _TABLE else None
