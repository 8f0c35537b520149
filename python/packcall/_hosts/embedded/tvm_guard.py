"""Keeps TVM from taking SIGSEGV, as its library's constructor would. To restore the JVM's handler
afterwards is too late for a busy JVM."""

import os
import sys
import warnings

from packcall import _native


def before_loading(path: bytes) -> None:
    """If `path` is TVM's library, loads it first in such a way that it can set no handler."""
    is_tvm = os.path.basename(path).startswith(b"libtvm_ffi.")
    if is_tvm and "tvm_ffi.core" not in sys.modules and not _native.load_without_handlers(path):
        warnings.warn(
            "this system has no seccomp filters, so loading tvm_ffi can crash a busy JVM; "
            "import it before Java threads are at work, or use workers",
            RuntimeWarning,
            stacklevel=3,
        )
