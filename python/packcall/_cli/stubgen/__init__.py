"""Writes the Java interface of a Python module from its type hints and docstrings."""

from packcall._cli.stubgen.interface import MARKER, Stub, generate

__all__ = ["MARKER", "Stub", "generate"]
