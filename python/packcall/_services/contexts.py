"""Lends a thread's context to the helper thread that runs a call for it."""

from __future__ import annotations

import contextvars
from typing import Any

from packcall._core.context import blocked_by_lender
from packcall._services import event_loop

_GUARDED = True


class Loan:
    """Made on the lender's thread, which does nothing in Python until it has been settled."""

    def __init__(self) -> None:
        self._lent = dict(contextvars.copy_context())
        if event_loop.is_blocked():
            self._lent[blocked_by_lender] = True
        self._tokens: list[contextvars.Token[Any]] = []
        self._changes: dict[contextvars.ContextVar[Any], Any] = {}

    def enter(self) -> None:
        self._tokens = [variable.set(value) for variable, value in self._lent.items()]
        self._at_entry = contextvars.copy_context()

    def leave(self) -> None:
        for variable, value in contextvars.copy_context().items():
            if variable not in self._at_entry or self._at_entry[variable] is not value:
                self._changes[variable] = value
        for token in self._tokens:
            token.var.reset(token)

    def settle(self) -> None:
        for variable, value in self._changes.items():
            variable.set(value)
