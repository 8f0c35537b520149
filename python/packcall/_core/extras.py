"""Optional dependencies, which are imported when they are first needed."""

from __future__ import annotations

import importlib
from typing import Any


def missing_extra(module: str, extra: str, purpose: str) -> ModuleNotFoundError:
    """Build the error for an optional dependency that is absent."""
    return ModuleNotFoundError(
        f"{purpose} needs {module}, which is not installed: add the extra packcall[{extra}], "
        f"as in pip install '/path/to/packcall[{extra}]'",
        name=module,
    )


def import_optional(module: str, extra: str, purpose: str) -> Any:
    """Import an optional dependency, naming its extra when it is absent."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        # A package that is present but lacks a dependency of its own tells its own story.
        if (error.name or "").partition(".")[0] != module.partition(".")[0]:
            raise
        raise missing_extra(module, extra, purpose) from error
