"""The type names of one Java file: those it declares and those it imports."""

from __future__ import annotations

from packcall._cli.stubgen.java_text import claim, pascal_case


class Scope:
    """`shadowed` are the simple names that the file is known to declare."""

    def __init__(self, outer: str, shadowed: frozenset[str] = frozenset()) -> None:
        self.names = {outer}
        self.declared: dict[type, str] = {}
        self._shadowed = shadowed
        self._imported: dict[str, str] = {}

    def declare(self, kind: type) -> str:
        """The name of the nested type that stands for `kind`."""
        if kind not in self.declared:
            self.declared[kind] = claim(pascal_case(kind.__name__), self.names)
        return self.declared[kind]

    def use(self, qualified: str) -> str:
        """How to spell a library type here: in full if its simple name means something else."""
        simple = qualified.rpartition(".")[2]
        if simple in self._shadowed or self._imported.setdefault(simple, qualified) != qualified:
            return qualified
        return simple

    def imports(self) -> list[str]:
        names = sorted(self._imported.values())
        return [f"import {name};" for name in names if name.rpartition(".")[0] != "java.lang"]
