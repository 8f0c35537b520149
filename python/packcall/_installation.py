"""The name by which the jar of any release asks about this package, so that each can say so when
the two do not match. It must never move."""

from packcall._hosts.embedded.installation import report

__all__ = ["report"]
