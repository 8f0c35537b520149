"""The types behind packcall's pytest fixtures. Importing it needs neither pytest nor a JVM."""

from packcall.testing._doubles import Call, Fakes, Spy
from packcall.testing._services import JavaService
from packcall.testing._snippets import JavaCompileError

__all__ = ["Call", "Fakes", "JavaCompileError", "JavaService", "Spy"]
