"""Lets jaydebeapi find its driver in a JVM that it did not start."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from packcall._core.import_hooks import when_imported


def honour_late_jars(add_to_class_path: Callable[[Any], None]) -> None:
    """`jaydebeapi.connect(jars=..)` ignores its jars once a JVM runs, and offers no hook."""

    def wrap(jaydebeapi: Any) -> None:
        if (connect := getattr(jaydebeapi, "_jdbc_connect", None)) is None:
            return

        def connect_with_jars(driver: str, url: str, arguments: Any, jars: Any, libs: Any) -> Any:
            for jar in jars:
                with contextlib.suppress(FileNotFoundError):  # as when jaydebeapi starts the JVM
                    add_to_class_path(jar)
            return connect(driver, url, arguments, jars, libs)

        jaydebeapi._jdbc_connect = connect_with_jars

    when_imported("jaydebeapi", wrap)
