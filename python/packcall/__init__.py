"""Java and Python call each other's functions as their own.

Importing this package starts no JVM and loads no model runtime.
"""

# Names load on first use, which keeps Python.start() and a worker's start short.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from packcall._convert.attrs import Attrs, GlobalPool2DAttrs
    from packcall._convert.converters import register_converter
    from packcall._convert.dlpack import DLTensor
    from packcall._convert.typed import typed_object
    from packcall._core.context import context
    from packcall._core.device import Device
    from packcall._core.errors import CallCancelled, CallTimeoutError, JavaError, JvmGoneError
    from packcall._core.function import Function, register
    from packcall._core.module import Module
    from packcall._core.value import TVMValue
    from packcall._hosts.embedded.jvm import start_jvm
    from packcall._hosts.embedded.live_handles import live_handle_sites, live_handles, trace_handles
    from packcall._hosts.java_classes import implement, java_class
    from packcall._hosts.separate.jvm import Jvm, connect, spawn_jvm
    from packcall._services.global_pool import global_avg_pool2d, global_max_pool2d
    from packcall._services.object_ref import ObjectRef

__version__ = "0.1.0"

__all__ = [
    "Attrs",
    "CallCancelled",
    "CallTimeoutError",
    "DLTensor",
    "Device",
    "Function",
    "GlobalPool2DAttrs",
    "JavaError",
    "Jvm",
    "JvmGoneError",
    "Module",
    "ObjectRef",
    "TVMValue",
    "connect",
    "context",
    "global_avg_pool2d",
    "global_max_pool2d",
    "implement",
    "java_class",
    "live_handle_sites",
    "live_handles",
    "register",
    "register_converter",
    "spawn_jvm",
    "start_jvm",
    "trace_handles",
    "typed_object",
]

_EXPORTS = {
    "_convert.converters": "register_converter",
    "_core.context": "context",
    "_core.device": "Device",
    "_convert.dlpack": "DLTensor",
    "_core.errors": "CallCancelled CallTimeoutError JavaError JvmGoneError",
    "_core.function": "Function register",
    "_hosts.embedded.jvm": "start_jvm",
    "_hosts.java_classes": "implement java_class",
    "_hosts.separate.jvm": "Jvm connect spawn_jvm",
    "_core.module": "Module",
    "_services.object_ref": "ObjectRef",
    "_hosts.embedded.live_handles": "live_handle_sites live_handles trace_handles",
    "_convert.attrs": "Attrs GlobalPool2DAttrs",
    "_services.global_pool": "global_avg_pool2d global_max_pool2d",
    "_convert.typed": "typed_object",
    "_core.value": "TVMValue",
}
# These enter themselves in the tables of the layers beneath them, which cannot import them.
_EXTENSIONS = ("_services.builtins", "_hosts.embedded.jpype_values")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names.split():
                for extension in _EXTENSIONS:
                    __import__(f"packcall.{extension}")
                value = getattr(__import__(f"packcall.{module}", fromlist=[name]), name)
                globals()[name] = value
                return value
        if name in ("models", "nnef", "testing"):
            return __import__(f"packcall.{name}", fromlist=["__all__"])
        raise AttributeError(f"module 'packcall' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
