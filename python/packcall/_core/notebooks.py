"""Lets a notebook's cell, when it is run again, replace the names that it registered."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHELL = "IPython.core.interactiveshell"

_registered_by: dict[str, Any] = {}  # IPython's ExecutionInfo, of which each run has its own


def running_cell() -> Any:
    """None outside IPython."""
    frame: Any = sys._getframe() if _SHELL in sys.modules else None
    while frame is not None:
        if frame.f_code.co_name == "run_cell_async" and frame.f_globals.get("__name__") == _SHELL:
            return frame.f_locals.get("info")
        frame = frame.f_back
    return None


def is_rerun(name: str, cell: Any) -> bool:
    """A console gives its inputs no ids, so there any later input counts."""
    earlier = _registered_by.get(name)
    if cell is None or earlier is None or earlier is cell:
        return False
    return getattr(earlier, "cell_id", None) == getattr(cell, "cell_id", None)


def note(name: str, cell: Any) -> None:
    if cell is None:
        _registered_by.pop(name, None)
    else:
        _registered_by[name] = cell
