"""The pytest side of `java_service`: who owns each service, and what a failure shows of it."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Mapping
from typing import Any

import pytest

from packcall._hosts import class_path
from packcall.testing import _jacoco, _settings
from packcall.testing._services import Condition, JavaService, accepts, is_port

__tracebackhide__ = True


class Services:
    """A pytest plugin."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._owners: list[Any] = []  # the running test, then the fixtures being set up
        self._shown: dict[JavaService, tuple[str, int]] = {}  # its title, and its earlier output
        self._configured: list[str] | None = None

    def start(
        self,
        temporary: pytest.TempPathFactory,
        program: str | os.PathLike[str],
        /,
        *arguments: object,
        ready: Condition,
        timeout: float = 60,
        classpath: class_path.ClassPath = (),
        options: Iterable[str] = (),
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> JavaService:
        main, entries = os.fspath(program), class_path.resolve(classpath)
        is_jar = main.lower().endswith(".jar")
        if is_jar and entries:
            raise ValueError("java takes no class path with a jar; name the main class instead")
        if is_port(ready) and accepts(ready):
            raise OSError(f"the port {ready} is in use already; stop what listens there")
        launch = class_path.resolve([main]) if is_jar or main.endswith(".java") else [main]
        if len(launch) > 1:
            raise ValueError(f"{main} matches {len(launch)} files; name one of {launch}")
        coverage = _settings.coverage_folder(self._config)
        if self._configured is None and (coverage or not is_jar):
            self._configured = _settings.class_path(self._config, temporary)
        if coverage and (entries or not self._configured):
            _jacoco.report_on(coverage, launch if is_jar else entries, [])
        if is_jar:
            launch.insert(0, "-jar")
        else:
            entries += self._configured or []
        flags = [*_settings.jvm_options(self._config), *class_path.checked_options(options)]
        service = JavaService([*launch, *map(str, arguments)], entries, flags, cwd, env or {})
        self._shown[service] = f"Output of {os.path.basename(main)} (JVM {service.pid})", 0
        self._owners[-1].addfinalizer(service.close)
        try:
            service.ready = service.wait_for(ready, timeout)
        except TimeoutError:
            service.close()
            raise
        return service

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
        self._owners.append(request)
        yield
        self._owners.pop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._owners.append(item)
        yield
        self._owners.pop()
        self._shown = {
            service: (title, len(service._written))
            for service, (title, _) in self._shown.items()
            if not service._peer.is_closed
        }

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        for service, (title, start) in list(self._shown.items()) if report.failed else ():
            if text := service._report(start):
                report.sections.append((title, text))
