"""Python's codec against samples.txt, which Java's must match too."""

import re
import struct
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import packcall
from packcall._hosts.peer import Peer

CALL, TYPED, LATIN1 = 1, 1, 5
HEADER = struct.Struct("<BBHIQII")
LINES = Path(__file__).with_name("samples.txt").read_text("utf-8")
SAMPLES = dict(re.findall(r"^(\w[\w ]*): (.*)", LINES, re.MULTILINE))


@packcall.typed_object("wire.Point")
class Point:
    x: int
    y: bool


VALUES = {
    "none": None,
    "false": False,
    "true": True,
    "int": -2,
    "least int": -(2**63),
    "float": 1.5,
    "negative zero": -0.0,
    "empty text": "",
    "latin1": "café",
    "utf16": "€😀",
    "utf16 with no padding": ["€"],
    "lone surrogate": "\ud800",
    "bytes": b"\0\xff",
    "list": [1, []],
    "set": {True},
    "map": {"b": None, "a": False},
    "big int": 2**64,
    "decimal": Decimal("1.50"),
    "instant": datetime(1969, 12, 31, 23, 59, 59, 999999, timezone.utc),
    "date": date(2000, 2, 29),
    "records": [Point(1, True), Point(2, False)],
    "tensor": np.frombuffer(bytes(12), np.int16).reshape(2, 3),
}


def parse(text):
    return bytes.fromhex(re.sub("'(.*?)'", lambda quoted: quoted[1].encode().hex(), text))


def message(name):
    values, trailer = map(parse, SAMPLES[name].partition("|")[::2])
    offset = HEADER.size + len(values) if trailer else 0
    return parse(SAMPLES["header"]) + struct.pack("<I", offset) + values + trailer


class FilePeer(Peer):
    """Keeps every tensor where the sample says. Its one built-in stands for any function."""

    def __init__(self, result=None):
        self.result, self.given = result, None

    def call_named(self, name, *args):
        self.given = args
        return self.result

    def place(self, array):
        return array, "0/t", 64

    def map_tensor(self, ref, file, offset, size):
        assert (ref.id, file, offset, size) == (1 << 32, "0/t", 64, 12)
        return SimpleNamespace(address=VALUES["tensor"].ctypes.data)


def call(argument=b"", trailer=0):
    # Six bytes: an odd number would change where UTF-16 is padded.
    name = struct.pack("<BI", LATIN1, 1) + b"f"
    count = 2 if argument else 1
    header = HEADER.pack(CALL, TYPED, 0, count, 0, 0, trailer and trailer + len(name))
    return header + name + argument


def test_every_sample_has_a_value():
    assert list(SAMPLES) == ["header", *VALUES]


@pytest.mark.parametrize("name", VALUES)
def test_writing(name):
    assert FilePeer(VALUES[name]).dispatch(call()).hex() == message(name).hex()


@pytest.mark.parametrize("name", VALUES)
def test_reading(name):
    peer, sample = FilePeer(), message(name)
    peer.dispatch(call(sample[HEADER.size :], trailer=HEADER.unpack_from(sample)[-1]))
    assert repr(peer.given) == repr((VALUES[name],))
