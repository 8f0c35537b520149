"""The pytest plugin. It starts no JVM until a test asks for `jvm` or `java`.

pytest loads it into every run in this environment, so it keeps to what pytest 6.2.5, the first for
Python 3.10, has: no stash, and hook wrappers of the old style.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest

import packcall
from packcall._hosts.embedded import jpype_bridge
from packcall.testing import Fakes, JavaService, _frames, _settings
from packcall.testing._exit import ExitGuard
from packcall.testing._isolation import SavedRegistry
from packcall.testing._jacoco import Coverage
from packcall.testing._leaks import LeakCheck
from packcall.testing._logs import java_logs_through_python
from packcall.testing._output import java_output_through_python
from packcall.testing._service_fixture import Services
from packcall.testing._snippets import Snippets
from packcall.testing._uncaught import uncaught_exceptions_through_python

__all__ = ["fakes", "java", "java_service", "jvm"]

_PASSED = "_packcall_passed"
_SERVICES = "packcall-services"


def pytest_addoption(parser: pytest.Parser) -> None:
    _settings.declare(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "allow_leaks: the test may leave packcall handles open")
    config.pluginmanager.register(ExitGuard(config))
    config.pluginmanager.register(Services(config), _SERVICES)
    if folder := _settings.coverage_folder(config):
        config.pluginmanager.register(Coverage(folder, hasattr(config, "workerinput")))


@pytest.fixture(scope="session")
def jvm(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    """A running JVM with the configured class path. `jvm.java.util.UUID` names a class."""
    problem = None
    try:
        entries = _settings.class_path(pytestconfig, tmp_path_factory)
        strings = pytestconfig.getini("packcall_convert_strings") or None
        packcall.start_jvm(entries, _settings.jvm_options(pytestconfig), convert_strings=strings)
    except (OSError, RuntimeError, ValueError) as error:
        problem = f"the jvm fixture cannot start: {error}"
    if problem:  # outside the handler, so that the message is shown once
        pytest.fail(problem, pytrace=False)
    import jpype

    with (
        pytest.MonkeyPatch.context() as patch,
        java_output_through_python(),
        java_logs_through_python(pytestconfig),
        uncaught_exceptions_through_python(),
    ):
        _frames.note_crossings(patch)
        yield _Classes(jpype)


class _Classes:
    """`jvm("Name")` or `jvm.com.acme.Name`."""

    def __init__(self, jpype: Any) -> None:
        self._jpype = jpype

    def __call__(self, class_name: str) -> Any:
        __tracebackhide__ = True
        try:
            return self._jpype.JClass(class_name)
        except TypeError:
            raise LookupError(
                f"the Java class {class_name} is not on the class path; add its folder or jar to "
                "packcall_classpath, or its project as packcall_project"
            ) from None

    def __getattr__(self, package: str) -> Any:
        if package.startswith("_"):
            raise AttributeError(package)
        return self._jpype.JPackage(package)


@pytest.fixture(scope="session")
def java(jvm: Any) -> Callable[[str], Any]:
    """`java(source)` compiles a lambda, an expression, statements or classes in memory."""
    if problem := Snippets.missing_compiler():
        pytest.fail(problem, pytrace=False)
    return Snippets()


@pytest.fixture(scope="session")
def java_service(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Callable[..., JavaService]:
    """`java_service(jar_or_main_class, *arguments, ready=...)` runs a program in its own JVM,
    until the test or fixture that has called it ends."""
    services: Any = pytestconfig.pluginmanager.get_plugin(_SERVICES)
    return functools.partial(services.start, tmp_path_factory)


@pytest.fixture
def fakes() -> Iterator[Fakes]:
    """`fakes.spy(name)` and `fakes.fake(name, ...)` record or replace a function for one test."""
    doubles = Fakes()
    yield doubles
    doubles._forget_calls()


@pytest.fixture(autouse=True)
def _packcall_isolation(request: pytest.FixtureRequest) -> Iterator[None]:
    """Fixtures of a wider scope are set up before this one, so what they make is kept."""
    config, saved = request.config, SavedRegistry()
    is_checked = config.getini("packcall_leak_check")
    is_checked = is_checked and request.node.get_closest_marker("allow_leaks") is None
    check = LeakCheck(config.getini("packcall_trace_handles")) if is_checked else None
    yield
    saved.restore()
    _frames.forget_crossings()
    leaks = check.finish() if check else None
    # A test that ended early had no chance to tidy up, and its traceback holds its variables.
    if leaks and getattr(request.node, _PASSED, False):
        pytest.fail(leaks, pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.when == "call":
        setattr(item, _PASSED, call.excinfo is None and report.passed)
    add_section = getattr(report.longrepr, "addsection", None)
    if call.excinfo is not None and add_section is not None and jpype_bridge.is_in_use():
        frames = _frames.interleave(call.excinfo.value, str(item.reportinfo()[0]))
        if frames is not None:
            add_section("Java and Python frames, outermost first", frames)
