"""Sends Java's log records to Python's loggers of the same names, where `caplog` has them.

System.Logger and SLF4J are only fronts, for one of the three libraries here.
"""

from __future__ import annotations

import abc
import contextlib
import logging
import threading
from collections.abc import Iterator
from typing import Any

import pytest

from packcall import _native
from packcall._services import logs

_NAME = "packcall"
_TRACE = 5
_LEVELS = {"TRACE": _TRACE, "DEBUG": 10, "INFO": 20, "WARN": 30, "ERROR": 40, "FATAL": 50}

_forwarding = threading.local()


def _java(name: str) -> Any:
    import jpype

    return jpype.JClass(name)


def _appender(interface: str, **methods: Any) -> Any:
    """One that is always started, and has no parts."""
    import jpype

    idle = ("start", "stop", "getLayout", "getHandler", "setHandler", "getContext", "setContext")
    fixed = {"getName": _NAME, "isStarted": True, "isStopped": False, "ignoreExceptions": True}
    for name, answer in {**dict.fromkeys(idle), **fixed}.items():
        methods[name] = lambda *_, answer=answer: answer
    return jpype.JObject(jpype.JProxy(interface, methods), interface)


def _forward(name: Any, level: int, message: Any, thrown: Any) -> None:
    logger = logging.getLogger("" if name is None or name == "ROOT" else str(name))
    # Where Python's logging is routed to Java, a record would go round and round.
    if logs._levels or getattr(_forwarding, "now", False) or not logger.isEnabledFor(level):
        return
    error = None if thrown is None else (type(thrown), thrown, None)
    record = logger.makeRecord(logger.name, level, "<java>", 0, str(message), (), error)
    record.exc_text = None if thrown is None else str(thrown.stacktrace()).rstrip()
    record.threadName = str(_java("java.lang.Thread").currentThread().getName())
    _forwarding.now = True
    try:
        logger.handle(record)
    finally:
        _forwarding.now = False


def _level_name(level: int) -> str:
    """The lowest of Logback's and Log4j's levels that a Python logger of this level takes."""
    return next((name for name, number in _LEVELS.items() if number >= level), "OFF")


class _Library(abc.ABC):
    """Making one raises TypeError if the library is not on the class path."""

    @abc.abstractmethod
    def attach(self) -> None:
        """Does nothing if it is attached."""

    @abc.abstractmethod
    def detach(self) -> None: ...

    @abc.abstractmethod
    def admit(self, name: str, level: int, undo: contextlib.ExitStack) -> None:
        """Lowers a logger's level, if it would drop records of this Python level."""


class _Jul(_Library):
    _LEVELS = ((300, _TRACE), (500, 10), (800, 20), (900, 30), (1000, 40))

    def __init__(self) -> None:
        self._logger = _java("java.util.logging.Logger").getLogger
        self._formatter = _java("java.util.logging.SimpleFormatter")()
        # A Handler is a class, which JPype cannot extend, so a filter does the work.
        nowhere = _java("java.util.logging.StreamHandler")()
        never = _java("java.util.logging.Level").OFF
        self._handler = _java("java.util.logging.MemoryHandler")(nowhere, 1, never)
        self._handler.setFilter(self._take)

    def _take(self, record: Any) -> bool:
        # With such a bridge, the record comes by way of one of the other libraries.
        handlers = self._logger("").getHandlers()
        if not any(type(each).__name__.endswith("BridgeHandler") for each in handlers):
            value = record.getLevel().intValue()
            level = max((ours for java, ours in self._LEVELS if java <= value), default=_TRACE)
            message = self._formatter.formatMessage(record)
            _forward(record.getLoggerName(), level, message, record.getThrown())
        return False

    def attach(self) -> None:
        if self._handler not in list(self._logger("").getHandlers()):
            self._logger("").addHandler(self._handler)

    def detach(self) -> None:
        self._logger("").removeHandler(self._handler)

    def admit(self, name: str, level: int, undo: contextlib.ExitStack) -> None:
        value = next((java for java, ours in self._LEVELS if ours >= level), 1000)
        logger, wanted = self._logger(name), _java("java.util.logging.Level").parse(str(value))
        if not logger.isLoggable(wanted):
            undo.callback(logger.setLevel, logger.getLevel())  # which also keeps the logger alive
            logger.setLevel(wanted)


class _Logback(_Library):
    def __init__(self) -> None:
        context = _java("ch.qos.logback.classic.LoggerContext")
        factory = _java("org.slf4j.LoggerFactory").getILoggerFactory()
        if not isinstance(factory, context):
            raise TypeError("SLF4J has chosen another library")
        self._logger: Any = lambda name: factory.getLogger(name or "ROOT")
        self._appender = _appender("ch.qos.logback.core.Appender", doAppend=self._take)

    @staticmethod
    def _take(event: Any) -> None:
        proxy = event.getThrowableProxy()
        thrown = proxy.getThrowable() if hasattr(proxy, "getThrowable") else None
        level = _LEVELS[str(event.getLevel())]
        _forward(event.getLoggerName(), level, event.getFormattedMessage(), thrown)

    def attach(self) -> None:
        if self._logger("").getAppender(_NAME) is None:
            self._logger("").addAppender(self._appender)

    def detach(self) -> None:
        self._logger("").detachAppender(_NAME)

    def admit(self, name: str, level: int, undo: contextlib.ExitStack) -> None:
        logger = self._logger(name)
        wanted = _java("ch.qos.logback.classic.Level").toLevel(_level_name(level))
        if not wanted.isGreaterOrEqual(logger.getEffectiveLevel()):
            undo.callback(logger.setLevel, logger.getLevel())
            logger.setLevel(wanted)


class _Log4j(_Library):
    def __init__(self) -> None:
        context = _java("org.apache.logging.log4j.core.LoggerContext")
        loader = context.class_.getClassLoader()
        self._context = _java("org.apache.logging.log4j.LogManager").getContext(loader, False)
        if not isinstance(self._context, context):
            raise TypeError("Log4j's API has chosen another library")
        self._appender = _appender("org.apache.logging.log4j.core.Appender", append=self._take)

    @staticmethod
    def _take(event: Any) -> None:
        level = _LEVELS.get(str(event.getLevel().getStandardLevel()), _TRACE)
        message = event.getMessage().getFormattedMessage()
        _forward(event.getLoggerName(), level, message, event.getThrown())

    def attach(self) -> None:
        root = self._context.getConfiguration().getRootLogger()
        if not root.getAppenders().containsKey(_NAME):
            root.addAppender(self._appender, None, None)

    def detach(self) -> None:
        self._context.getConfiguration().getRootLogger().removeAppender(_NAME)

    def admit(self, name: str, level: int, undo: contextlib.ExitStack) -> None:
        configuration = self._context.getConfiguration()
        nearest = configuration.getLoggerConfig(name)
        wanted = _java("org.apache.logging.log4j.Level").toLevel(_level_name(level))
        if wanted.isMoreSpecificThan(nearest.getLevel()):
            return
        undo.callback(self._context.updateLoggers)
        if nearest.getName() == name:
            undo.callback(nearest.setLevel, nearest.getLevel())
            nearest.setLevel(wanted)
        else:
            undo.callback(configuration.removeLogger, name)
            made = _java("org.apache.logging.log4j.core.config.LoggerConfig")(name, wanted, True)
            configuration.addLogger(name, made)
        self._context.updateLoggers()


class _Bridge:
    """A pytest plugin."""

    def __init__(self) -> None:
        self._libraries: dict[type[_Library], _Library] = {}
        self._lowered = contextlib.ExitStack()
        self._lock = threading.RLock()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        """Before each test: a fixture may have added a library, or reset one, as Spring does."""
        for kind in (_Jul, _Logback, _Log4j):
            if kind not in self._libraries:
                with contextlib.suppress(TypeError):
                    self._libraries[kind] = kind()
        for library in self._libraries.values():
            library.attach()
        self.follow_levels()

    def follow_levels(self) -> None:
        """Makes Java as verbose as Python's loggers are. Asking Java for every record instead
        would slow the code under test, and flood its own handlers."""
        loggers = {**logging.root.manager.loggerDict, "": logging.root}
        with self._lock:
            self._lowered.close()
            for name, logger in sorted(loggers.items()):  # parents first
                if isinstance(logger, logging.Logger) and (logger.level or not name):
                    for library in self._libraries.values():
                        library.admit(name, logger.level, self._lowered)

    def close(self) -> None:
        self._lowered.close()
        for library in self._libraries.values():
            library.detach()


@contextlib.contextmanager
def java_logs_through_python(config: pytest.Config) -> Iterator[None]:
    bridge, set_level = _Bridge(), logging.Logger.setLevel

    def set_both_levels(self: logging.Logger, level: int | str) -> None:
        set_level(self, level)
        if not _native.is_forked():
            bridge.follow_levels()

    with contextlib.closing(bridge), pytest.MonkeyPatch.context() as patch:
        patch.setattr(logging.Logger, "setLevel", set_both_levels)  # what caplog.set_level calls
        bridge.pytest_runtest_call()
        config.pluginmanager.register(bridge)
        try:
            yield
        finally:
            config.pluginmanager.unregister(bridge)
