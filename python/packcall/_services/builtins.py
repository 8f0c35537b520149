"""The packed functions under `packcall.`: most of Java's API is calls to these."""

from __future__ import annotations

import importlib
import sys

from packcall import _native
from packcall._core import ownership, registry
from packcall._core.errors import ByReference
from packcall._core.function import Function
from packcall._core.import_hooks import when_imported
from packcall._core.module import member

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

_HIDE_FRAMES = True


def _main() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def _exec(owner: int, code: str) -> None:
    # Not compiled with this module's __future__ flags, which would turn hints into strings.
    compiled = compile(code.removeprefix("\ufeff"), "<exec>", "exec", dont_inherit=True)
    registry.run_for(owner, exec, compiled, _main())


def _eval(expression: str) -> Any:
    source = expression.removeprefix("\ufeff").lstrip()
    return eval(compile(source, "<eval>", "eval", dont_inherit=True), _main())


def _register(owner: int, name: str, function: Any, override: bool) -> bool:
    """Returns whether the name is new."""
    is_new = not override or not isinstance(name, str) or registry.lookup(name) is None
    registry.run_for(owner, Function.register, name, function, override)
    return is_new


def _function_in(owner: Any, name: str) -> Any:
    function = member(owner, name)
    # Classes and other callables are wrapped, so that Java sees a Function.
    is_plain = isinstance(function, type(_main) | type(len))
    return function if is_plain else Function._wrap(function, name)


def _add_path(owner: int, folder: str) -> None:
    sys.path.insert(0, folder)
    importlib.invalidate_caches()

    def undo() -> None:
        # By identity: an equal entry is another owner's, and its place in the order matters.
        for index, entry in enumerate(sys.path):
            if entry is folder:
                del sys.path[index]
                return

    registry.on_close(owner, undo)


_TABLE: dict[str, Callable[..., Any]] = {
    "exec": _exec,
    "eval": _eval,
    "import": importlib.import_module,
    "identity": lambda value: value,
    "reference": ByReference,
    "add_path": _add_path,
    "close": registry.close,
    "lookup": Function.getFunction,
    "missing": registry.missing,
    "register": _register,
    "remove": registry.remove,
    "names": registry.names,
    "function_in": _function_in,
    "set_attribute": setattr,
    "live_handle_sites": ownership.python_sites,
    "trim_heap": _native.trim_heap,
}

# Each of these is imported when it is first called.
_LATE = {
    "add_resources": "_services.resources:install",
    "as_array": "_convert.tensors:as_array",
    "as_asked": "_convert.asked:as_asked",
    "bind_close": "_convert.binding:bind_close",
    "bind_member": "_convert.binding:bind_member",
    "boxed": "_convert.binding:boxed",
    "check_arity": "_convert.binding:check_arity",
    "check_cast": "_services.objects:check_cast",
    "check_file": "_convert.java_files:check_file",
    "cursor": "_services.streams:open_cursor",
    "device_exists": "_services.devices:exists",
    "empty": "_convert.tensors:empty",
    "equal": "_services.objects:equal",
    "field_values": "_services.objects:field_values",
    "fields": "_services.objects:fields",
    "from_json": "_services.object_json:from_json",
    "get_member": "_services.objects:get",
    "global_avg_pool2d": "_services.global_pool:global_avg_pool2d",
    "global_max_pool2d": "_services.global_pool:global_max_pool2d",
    "hash": "_services.objects:structural_hash",
    "lend_context": "_services.contexts:Loan",
    "load_library": "_services.tvm:load_library",
    "route_logging": "_services.logs:route_logging",
    "route_output": "_services.logs:route_output",
    "same": "_services.object_ref:same",
    "show": "_services.objects:show",
    "takes_tables": "_convert.binding:takes_tables",
    "to_json": "_services.object_json:to_json",
    "type_keys": "_services.objects:type_keys",
    "write_back": "_services.write_back:write_back",
}


def find(name: str) -> Callable[..., Any]:
    if name not in _TABLE:
        module, attribute = _LATE[name].split(":")
        add(name, getattr(importlib.import_module(f"packcall.{module}"), attribute))
    return _TABLE[name]


def add(name: str, function: Callable[..., Any]) -> None:
    """A host adds here the built-ins that only it has."""
    _TABLE[name] = function


class _Builtins:
    """The table as a mirror of the registry. Its names are found, but not listed."""

    def lookup(self, name: str) -> Callable[..., Any] | None:
        key = name.removeprefix(registry.RESERVED)
        return find(key) if key != name and (key in _TABLE or key in _LATE) else None

    def names(self) -> Iterable[str]:
        return ()

    def publish(self, name: str, function: Callable[..., Any]) -> None:
        pass

    def withdraw(self, name: str) -> None:
        pass


def _join_tvm(tvm_ffi: Any) -> None:
    from packcall._services import tvm

    tvm.join(tvm_ffi)


registry.join(_Builtins())
when_imported("tvm_ffi", _join_tvm)
