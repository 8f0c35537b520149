"""Keeps the JVM's signal handlers in place, whatever is imported after it has started."""

from __future__ import annotations

import _imp
import _signal  # type: ignore[import-not-found]  # `signal` would add enum to every start
import _thread
import faulthandler
import os

from packcall import _native, _platform
from packcall._core.import_hooks import when_imported
from packcall._platform import FAULTS, OTHER_SIGNALS, SUSPENSION, TERMINATION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_GUARDED = True

_guarded: tuple[int, ...] = ()
_masks: dict[int, set[int]] = {}  # of the threads that are forking
_saved: dict[int, bytes] = {}
_loads_running: list[None] = []  # a list, which threads can change with no GIL
_is_guarding = False
_has_warned = False


def guard(*, java_is_host: bool) -> None:
    """From now on nothing replaces the JVM's handlers. The host keeps Ctrl-C and SIGTERM."""
    global _guarded, _is_guarding
    if _is_guarding:
        return
    _is_guarding = True
    _guarded = FAULTS + SUSPENSION + (TERMINATION + OTHER_SIGNALS if java_is_host else ())
    # Even disable() is fatal: it would put back the handlers from before the JVM started.
    vars(faulthandler).update(enable=_do_nothing, disable=_do_nothing)
    _wrap(_signal, "signal", _ignoring_guarded)
    _wrap(_imp, "create_dynamic", _keeping_handlers)
    _wrap(_imp, "exec_dynamic", _keeping_handlers)
    if java_is_host:
        _platform.around_fork(_hold_termination, _resume_termination, _release_child)
    when_imported("ctypes", lambda ctypes: _wrap(ctypes, "_dlopen", _guarding_libraries))


def _hold_termination() -> None:
    """Or the JVM's handler would swallow a signal that reaches the child before it is ready."""
    _masks[_thread.get_ident()] = _signal.pthread_sigmask(_signal.SIG_BLOCK, TERMINATION)


def _resume_termination() -> None:
    _signal.pthread_sigmask(_signal.SIG_SETMASK, _masks.pop(_thread.get_ident()))


def _release_child() -> None:
    """A forked child has none of the threads that the JVM's handlers would pass a signal on to."""
    global _guarded
    if _signal.SIGTERM in _guarded:  # a grandchild inherits what the child has chosen
        _guarded = FAULTS + SUSPENSION
        for number in (*TERMINATION, _signal.SIGQUIT):
            is_ctrl_c = number == _signal.SIGINT
            _signal.signal(number, _signal.default_int_handler if is_ctrl_c else _signal.SIG_DFL)
    _resume_termination()


def repair() -> None:
    """Undoes what was done to a JVM's handlers before packcall joined it."""
    if faulthandler.is_enabled():
        # Left on, it would restore the handlers from before the JVM while Python exits.
        intact = _native.save_handlers(tuple(filter(_native.jvm_handles, FAULTS)))
        faulthandler.disable()
        _native.restore_handlers(intact)
    for number in FAULTS:
        if not _native.jvm_handles(number) and not _native.forward_to_jvm(number):
            _warn(f"signal {number} cannot be given back to this JVM, which may crash without it")


def _wrap(module: Any, private_name: str, wrapper: Callable[[Any], Any]) -> None:
    if hasattr(module, private_name):
        setattr(module, private_name, wrapper(getattr(module, private_name)))
        return
    _warn(
        f"this Python has no {module.__name__}.{private_name}, so a library could replace the "
        "JVM's signal handlers and crash it; use Python 3.10 to 3.14, or workers"
    )


def _warn(message: str, stacklevel: int = 2) -> None:
    import warnings

    warnings.warn(message, RuntimeWarning, stacklevel=stacklevel)


def _do_nothing(*args: object, **kwargs: object) -> None:
    pass


def _ignoring_guarded(install: Callable[[Any, Any], Any]) -> Any:
    def install_unless_guarded(signalnum: Any, handler: Any, /) -> Any:
        global _has_warned
        if signalnum not in _guarded:
            return install(signalnum, handler)
        if not _has_warned:
            _has_warned = True
            _warn(
                f"signal.signal({signalnum}, ...) is ignored, because the JVM in this process "
                "handles that signal; to tidy up at exit, use atexit or a Java shutdown hook",
                stacklevel=4,  # whoever called signal.signal
            )
        return _signal.SIG_DFL

    return install_unless_guarded


def _keeping_handlers(load: Callable[..., Any]) -> Any:
    def load_and_restore(*args: Any, **kwargs: Any) -> Any:
        global _saved
        if not _loads_running:  # a nested load could see a handler that is about to be undone
            _saved = _native.save_handlers(_guarded)
        _loads_running.append(None)
        try:
            return load(*args, **kwargs)
        finally:
            _loads_running.pop()
            _native.restore_handlers(_saved)

    return load_and_restore


def _guarding_libraries(dlopen: Callable[..., Any]) -> Any:
    from packcall._hosts.embedded import tvm_guard

    load = _keeping_handlers(dlopen)

    def guarded_load(name: Any, *args: Any) -> Any:
        if name:
            tvm_guard.before_loading(os.fsencode(name))
        return load(name, *args)

    return guarded_load
