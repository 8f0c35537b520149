"""Starts a JVM inside Python, or joins the one that JPype started."""

from __future__ import annotations

import atexit
import faulthandler
import locale
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from packcall import _native, _platform
from packcall._hosts.class_path import ClassPath, checked_options, resolve
from packcall._hosts.embedded import blas, installation, jdbc, jpype_bridge, signals
from packcall._hosts.embedded.find_java import Jdk, find_java

_GUARDED = True

_lock = threading.RLock()
_class_path: list[str] = []
_waiting: list[Callable[[], None]] = []
_is_hosted = False


def start_jvm(
    classpath: ClassPath = (),
    options: Iterable[str] = (),
    *,
    maven: str | Iterable[str] = (),
    project: str | os.PathLike[str] | None = None,
    convert_strings: bool | None = None,
) -> None:
    """Makes sure that a JVM runs in this process, with packcall connected to it.

    `classpath` has folders, jars, or patterns such as "lib/*.jar". `maven` has coordinates such as
    "com.h2database:h2:2.3.232", which Maven fetches once, with their dependencies. `project` is a
    Maven or Gradle project, which is built. With `convert_strings`, JPype's own calls return `str`
    in place of Java's strings, as jaydebeapi expects.

    It may be called again, and from any thread. A JVM that already runs is used as it is: it
    gains the new entries, but `options` such as "-Xmx1g" apply only to the call that starts it.

    Raises FileNotFoundError for a missing entry, and ValueError for bad options or coordinates.
    Raises RuntimeError if there is no usable JVM, if a fetch or a build fails, or if the JVM
    already runs with the opposite `convert_strings`.
    """
    flags = checked_options(options)
    entries = resolve(classpath, maven, project)
    with _lock:
        import jpype
        import jpype.config

        if jpype.isJVMStarted() and _native.is_forked():
            raise RuntimeError(
                "a forked process has none of its parent's JVM threads and cannot start another "
                "JVM; use multiprocessing.get_context('spawn')"
            )
        if convert_strings is not None and jpype.isJVMStarted():
            _check_strings(jpype, bool(convert_strings))
        if jpype_bridge.peers:
            _extend_class_path(jpype, entries)
        elif jpype.isJVMStarted():
            _adopt(jpype, entries)
        else:
            _launch(jpype, entries, flags, bool(convert_strings))


def when_started(action: Callable[[], None]) -> Callable[[], None]:
    """Runs `action` once Python hosts a JVM, which may be now. The result withdraws it."""
    with _lock:
        _waiting.append(action)
        if _is_hosted:
            action()
    return lambda: _waiting.remove(action)


def _check_strings(jpype: Any, wanted: bool) -> None:
    if isinstance(jpype.JClass("java.lang.System").lineSeparator(), str) != wanted:
        raise RuntimeError(
            f"the JVM already runs with convert_strings={not wanted}, which cannot change; "
            f"give convert_strings={wanted} to the call that starts it, or leave it out here"
        )


def _extend_class_path(jpype: Any, entries: list[str]) -> None:
    for entry in entries:
        if entry not in _class_path:
            _class_path.append(entry)
            # On the system loader where possible, so that its classes see packcall's.
            if not _native.add_to_class_path(entry):
                jpype.addClassPath(entry)


def _check_nameable(paths: list[str]) -> None:
    """A JVM that cannot spell its class path ends the whole process as it starts."""
    for path in paths:
        try:
            path.encode(_platform.locale_encoding())
        except UnicodeEncodeError:
            raise RuntimeError(
                f"Java cannot name a file with such letters in this locale: {path!a}; "
                "set LC_ALL=C.UTF-8"
            ) from None


def _check_modules(jdk: Jdk, flags: list[str]) -> None:
    """So does one that cannot resolve its modules."""
    if of_modules := [flag for flag in flags if flag.startswith("--") and "module" in flag]:
        import subprocess

        trial = subprocess.run([jdk.java, *of_modules, "-version"], capture_output=True)
        if trial.returncode:
            said = os.fsdecode(trial.stdout + trial.stderr).strip()
            raise RuntimeError(f"the JVM cannot start with the options {of_modules}: {said}")


def _launch(jpype: Any, entries: list[str], flags: list[str], convert_strings: bool) -> None:
    jdk = find_java()
    _native.forget_fork()
    _class_path[:] = [*entries, installation.jar_path()]
    paths = [*_class_path, *filter(None, jpype.getClassPath().split(os.pathsep))]
    _check_nameable(paths)
    flags = installation.with_jar_on_module_path(flags)
    _check_modules(jdk, flags)
    faulthandler.disable()
    # The JVM takes these signals and sets the C locale as it starts; they are the host's.
    handlers = _native.save_handlers(_platform.TERMINATION)
    c_locale = locale.setlocale(locale.LC_ALL)
    try:
        jpype.startJVM(
            "-Xss8m",  # Python's main thread is held to this size too
            *flags,
            jvmpath=jdk.library,
            classpath=paths,
            convertStrings=convert_strings,
            interrupt=True,
        )
    except (RuntimeError, OSError) as error:
        raise RuntimeError(
            f"the JVM in {jdk.home} did not start with the options {flags}: {error}. "
            "Check the options, or run `packcall doctor`."
        ) from error
    finally:
        _native.restore_handlers(handlers)
        locale.setlocale(locale.LC_ALL, c_locale)
    for flag in flags:
        if flag.startswith("-D") and not flag.isascii():  # Windows' JVM reads it in its code page
            jpype.JClass("java.lang.System").setProperty(*flag[2:].partition("=")[::2])
    _connect(jpype, flags=["-Xss8m", *flags])
    if threading.current_thread() is not threading.main_thread():
        # It was attached as Java's main thread, which the JVM would wait for.
        jpype.JClass("java.lang.Thread").detach()


def _adopt(jpype: Any, entries: list[str]) -> None:
    signals.repair()
    _extend_class_path(jpype, [installation.jar_path(), *entries])
    runtime = jpype.JClass("java.lang.management.ManagementFactory").getRuntimeMXBean()
    _connect(jpype, flags=[str(flag) for flag in runtime.getInputArguments()])


def _connect(jpype: Any, flags: list[str]) -> None:
    global _is_hosted
    signals.guard(java_is_host=False)
    if _stack_size(flags) < 6 << 20:
        blas.hold_to_one_thread()
    system = jpype.JClass("java.lang.System")
    system.setProperty("packcall.running", installation.describe())
    system.setProperty("packcall.host", "python")
    system.getProperties().putIfAbsent("packcall.python", sys.executable)  # for workers
    # The view is never closed: it is what Java's static methods act on.
    jpype.JClass("org.packcall.Python").start()
    jpype_bridge.keep_collections_out_of_forks()
    jpype_bridge.extend_java_classes()
    jpype_bridge.peers[0].call_java("adoptJPype")
    jdbc.honour_late_jars(start_jvm)
    jpype.config.onexit = False
    atexit.register(_stop, jpype)
    if threading.current_thread() is threading.main_thread():
        _interrupt_java_on_ctrl_c()
    _is_hosted = True
    for action in _waiting:
        action()


def _stack_size(flags: list[str]) -> int:
    sizes = [match for flag in flags if (match := re.fullmatch(r"-xss(\d+)([kmg]?)", flag.lower()))]
    return int(sizes[-1][1]) << 10 * " kmg".index(sizes[-1][2] or " ") if sizes else 1 << 20


def _position_of_main_thread() -> tuple[object, int] | None:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    return (frame, frame.f_lasti) if frame else None


def _interrupt_java_on_ctrl_c() -> None:
    """Python runs a signal's handler only between bytecodes, so a Java call must be ended first."""
    reader, writer = _platform.wakeup_pipe()
    if (taken := signal.set_wakeup_fd(writer, warn_on_full_buffer=False)) != -1:
        signal.set_wakeup_fd(taken)  # an event loop needs it more
        os.close(reader)
        os.close(writer)
        return
    interrupt = jpype_bridge.peers[0].call_java("interrupterOfThisThread")

    def watch() -> None:
        while numbers := os.read(reader, 64):
            if any(number in _platform.TERMINATION for number in numbers):
                # Python may have handled it by now, and moved on to a call that must not suffer.
                position = _position_of_main_thread()
                time.sleep(0.05)
                if position == _position_of_main_thread():
                    interrupt()
                del position  # a frame keeps its variables alive

    threading.Thread(target=watch, name="packcall-ctrl-c", daemon=True).start()
    _platform.after_fork(lambda: signal.set_wakeup_fd(-1))


def _stop(jpype: Any) -> None:
    """Runs Java's shutdown hooks, but does not destroy the JVM: that would wait for every Java
    thread, and Python's exit does not depend on them."""
    if _native.is_forked() or not jpype.isJVMStarted():
        return
    sys.stdout and sys.stdout.flush()
    if jpype_bridge.peers[0].call_java("runShutdownHooks"):
        # Its thread would otherwise enter Python during finalisation.
        jpype.JClass("org.jpype.ref.JPypeReferenceQueue").getInstance().stop()
        _native.refuse_java_calls()
