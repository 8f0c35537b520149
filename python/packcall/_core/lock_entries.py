"""Finds where an exception would come between a `with` statement's entry and its body.

Python 3.14 looks for one just after it has called `__enter__`, and `__exit__` would then never run.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

AT_ENTRY, BEFORE_ENTRY = 1, 2

if sys.version_info >= (3, 14):
    import _opcode  # `dis` would slow every start

    from _opcode_metadata import opmap

    _NAMES = {number: name for name, number in opmap.items()}
    _LOOKS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX", "JUMP_BACKWARD", "RESUME")
    _ENDS = ("RETURN_VALUE", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")

    def lock_entries(code: CodeType) -> bytes:
        """For each offset: whether it is an entry, and whether Python's next look is at one.

        Empty if the code has no `with`.
        """
        steps = _steps(code.co_code)
        entries = {
            following[0]
            for name, argument, following in steps.values()
            if name == "LOAD_SPECIAL" and argument == 0
        }
        if not entries:
            return b""
        flags = bytearray(len(code.co_code))
        for offset, (name, _, following) in steps.items():
            flags[offset] = AT_ENTRY * (offset in entries)
            waiting, seen = list(following) if name in _LOOKS else [], set()
            while waiting:
                if (place := waiting.pop()) in entries:
                    flags[offset] |= BEFORE_ENTRY
                elif place in steps and place not in seen and steps[place][0] not in _LOOKS:
                    seen.add(place)
                    waiting += steps[place][2]
        return bytes(flags)

    def _steps(raw: bytes) -> dict[int, tuple[str, int, list[int]]]:
        """Each instruction by its offset: its name, its argument, and what may follow it."""
        offsets = [at for at in range(0, len(raw), 2) if raw[at] != opmap["CACHE"]]
        steps, high = {}, 0
        for at, after in zip(offsets, [*offsets[1:], len(raw)], strict=True):
            name, argument = _NAMES[raw[at]], high << 8 | raw[at + 1]
            high = argument if name == "EXTENDED_ARG" else 0
            following = [] if name.startswith(_ENDS) else [after]
            if _opcode.has_jump(raw[at]):
                following.append(after + (-2 if "BACKWARD" in name else 2) * argument)
            steps[at] = name, argument, following
        return steps

else:

    def lock_entries(code: CodeType) -> bytes:
        return b""
