"""Compiles Java snippets with the running JVM's compiler, and runs them."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from packcall._core.function import Function
from packcall._hosts.embedded import installation, jvm
from packcall.testing._snippet_source import Unit, unit_of

_COMPILER_SOURCE = Path(__file__).with_name("SnippetCompiler.java")


class JavaCompileError(Exception):
    """A snippet does not compile. The message is javac's, with the lines of the test's file."""

    __module__ = "packcall.testing"


def _java_class(name: Any, **options: Any) -> Any:
    import jpype

    return jpype.JClass(name, **options)


class Snippets:
    """The `java` fixture. It needs a running JVM."""

    def __init__(self) -> None:
        self._javac = _java_class("javax.tools.ToolProvider").getSystemJavaCompiler()
        self._lock = threading.Lock()  # a file manager serves one compilation at a time
        self._files = self._javac.getStandardFileManager(None, None, None)
        self._parent = _java_class("org.packcall.Function").class_.getClassLoader()
        self._compiler_class = self._build_compiler()

    @staticmethod
    def missing_compiler() -> str | None:
        """What to do if this JVM cannot compile."""
        if _java_class("java.lang.ModuleLayer").boot().findModule("jdk.compiler").isPresent():
            return None
        home = _java_class("java.lang.System").getProperty("java.home")
        return (
            f"the java fixture needs a compiler, and the Java in {home} has none. Install a full "
            "JDK (Debian: apt install default-jdk-headless), and set JAVA_HOME to its folder."
        )

    def _build_compiler(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            options = ["-proc:none", "-cp", folder, "-d", folder]
            if self._javac.run(None, None, None, *options, str(_COMPILER_SOURCE)) != 0:
                raise RuntimeError(f"{_COMPILER_SOURCE} does not compile; reinstall packcall")
            url = _java_class("java.io.File")(folder).toURI().toURL()
            loader = _java_class("java.net.URLClassLoader")([url], self._parent)
            # All of them now, before the folder goes.
            for file in Path(folder).rglob("*.class"):
                loader.loadClass(f"org.packcall.testing.{file.stem}")
            return _java_class(loader.loadClass("org.packcall.testing.SnippetCompiler"))

    def __call__(self, source: str) -> Any:
        """Compiles `source`. Declarations give the first class; a lambda gives a Function; an
        expression, or statements with a `return`, give the value."""
        __tracebackhide__ = True
        if not isinstance(source, str):
            raise TypeError(f"java() takes Java source as a str, not a {type(source).__name__}")
        caller = sys._getframe(1)
        unit = unit_of(source, caller.f_code.co_filename, caller.f_lineno)
        main = _java_class(self._compile(unit).loadClass(unit.main))
        # As a packed function, so that the value crosses as any other result does.
        return Function._wrap(main())() if unit.is_wrapped else main

    def _compile(self, unit: Unit) -> Any:
        __tracebackhide__ = True
        found = _java_class("javax.tools.DiagnosticCollector")()
        loader = self._compiler_class(self._parent)
        with self._lock:
            self._files.setLocation(
                _java_class("javax.tools.StandardLocation").CLASS_PATH,
                _java_class("java.util.ArrayList")(
                    [_java_class("java.io.File")(entry) for entry in self._class_path()]
                ),
            )
            if loader.compile(self._javac, self._files, found, unit.file, unit.text):
                return loader
        errors = [each for each in found.getDiagnostics() if each.getKind().name() == "ERROR"]
        raise JavaCompileError("\n".join(_describe(error, unit) for error in errors))

    def _class_path(self) -> list[str]:
        listed = str(_java_class("java.lang.System").getProperty("java.class.path", ""))
        entries = [*listed.split(os.pathsep), *jvm._class_path]
        loader = self._parent
        while loader is not None:  # where a test launcher keeps the application's classes
            if isinstance(loader, _java_class("java.net.URLClassLoader")):
                urls = [url for url in loader.getURLs() if url.getProtocol() == "file"]
                entries += [str(_java_class("java.io.File")(url.toURI())) for url in urls]
            loader = loader.getParent()
        return [*filter(None, entries), installation.jar_path()]


def _describe(error: Any, unit: Unit) -> str:
    """As javac prints it, but showing only what the user wrote."""
    line, excerpt = unit.locate(int(error.getPosition()))
    headline, *details = str(error.getMessage(None)).splitlines()
    return "\n".join([f"{unit.file}:{line}: error: {headline}", excerpt, *details])
