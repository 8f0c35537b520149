"""Java and Python call each other's functions as their own.

Importing this package starts no JVM and loads no model runtime.
"""

# Names load on first use, which keeps Python.start() and a worker's start short.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from packcall._converters import register_converter
    from packcall._device import Device
    from packcall._dlpack import DLTensor
    from packcall._errors import CallCancelled, JavaError
    from packcall._function import Function, register
    from packcall._jvm import start_jvm
    from packcall._module import Module
    from packcall._object_ref import ObjectRef
    from packcall._ownership import live_handle_sites, live_handles, trace_handles
    from packcall._pooling import Attrs, GlobalPool2DAttrs, global_avg_pool2d, global_max_pool2d
    from packcall._typed import typed_object
    from packcall._value import TVMValue

__version__ = "0.1.0"

__all__ = [
    "Attrs",
    "CallCancelled",
    "DLTensor",
    "Device",
    "Function",
    "GlobalPool2DAttrs",
    "JavaError",
    "Module",
    "ObjectRef",
    "TVMValue",
    "global_avg_pool2d",
    "global_max_pool2d",
    "live_handle_sites",
    "live_handles",
    "register",
    "register_converter",
    "start_jvm",
    "trace_handles",
    "typed_object",
]

_EXPORTS = {
    "_converters": "register_converter",
    "_device": "Device",
    "_dlpack": "DLTensor",
    "_errors": "CallCancelled JavaError",
    "_function": "Function register",
    "_jvm": "start_jvm",
    "_module": "Module",
    "_object_ref": "ObjectRef",
    "_ownership": "live_handle_sites live_handles trace_handles",
    "_pooling": "Attrs GlobalPool2DAttrs global_avg_pool2d global_max_pool2d",
    "_typed": "typed_object",
    "_value": "TVMValue",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names.split():
                value = getattr(__import__(f"packcall.{module}", fromlist=[name]), name)
                globals()[name] = value
                return value
        if name in ("models", "nnef", "testing"):
            return __import__(f"packcall.{name}", fromlist=["__all__"])
        raise AttributeError(f"module 'packcall' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
