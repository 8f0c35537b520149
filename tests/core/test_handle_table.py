"""The native table of the objects that Java holds, driven by messages alone: no JVM runs."""

import struct
import sys
import weakref

import pytest

from packcall._hosts.peer import Peer

CALL, RETURN, RAISE, RELEASE = range(1, 5)
LATIN1, HANDLE, HOME = 5, 12, 0
HEADER = struct.Struct("=BBHIQII")


class Thing:
    def __call__(self):
        return None


class Table:
    """Speaks to one peer as docs/architecture.md lays messages out."""

    def __init__(self, patch):
        self._peer, self._patch = Peer(), patch
        self._errors = []
        self._peer.on_raise = self._errors.append

    def _send(self, kind, *names, target=0, home=None, releases=()):
        body = b"".join(struct.pack("=BI", LATIN1, len(name)) + name for name in names)
        trailer = struct.pack("=I", 0)
        if home is not None:
            body += struct.pack("=BI", HANDLE, 0)
            trailer = struct.pack("=IBQ", 1, HOME, home)
        trailer += struct.pack("=I", len(releases))
        trailer += b"".join(struct.pack("=QI", *release) for release in releases)
        count = len(names) + (home is not None)
        header = HEADER.pack(kind, 0, 0, count, target, 0, HEADER.size + len(body))
        reply = self._peer.dispatch(header + body + trailer)
        if reply[0] == RAISE:
            raise self._errors.pop()
        return reply

    def export(self, thing):
        with self._patch.context() as patch:
            patch.setattr(sys.modules["__main__"], "thing", thing, raising=False)
            reply = self._send(CALL, b"eval", b"thing")
        count, _, handle = struct.unpack_from("=IBQ", reply, HEADER.unpack_from(reply)[-1])
        assert count == 1
        return handle

    def add(self):
        """The id of a new object that only the table holds, and a weak reference to it."""
        thing = Thing()
        return self.export(thing), weakref.ref(thing)

    def call(self, handle):
        self._send(CALL, target=handle)

    def send_home(self, handle):
        self._send(CALL, b"hash", home=handle)

    def release(self, *handles, sent_home=0):
        self._send(RELEASE, releases=[(handle, sent_home) for handle in handles])


@pytest.fixture
def table(monkeypatch):
    return Table(monkeypatch)


def test_an_object_keeps_its_id_until_its_last_holder_releases_it(table):
    handle, thing = table.add()
    assert table.export(thing()) == handle
    table.release(handle)
    table.call(handle)
    table.release(handle)
    assert thing() is None


def test_a_slot_is_used_again_under_a_new_generation(table):
    old, _ = table.add()
    table.release(old)
    new, _ = table.add()
    assert new == old + (1 << 32)


@pytest.mark.parametrize("offset", [0, 2 << 32, 1000], ids=["old", "future", "no slot"])
def test_a_stale_id_never_reaches_the_slots_new_object(table, offset):
    old, _ = table.add()
    table.release(old)
    new, thing = table.add()
    with pytest.raises(RuntimeError, match="has been released"):
        table.call(old + offset)
    with pytest.raises(ValueError, match="stale handle"):
        table.send_home(old + offset)
    with pytest.raises(ValueError, match="below zero"):
        table.release(old + offset)
    table.call(new)
    assert thing() is not None


@pytest.mark.parametrize("overtaken", [0, 1, 2])
def test_a_release_waits_for_the_messages_that_it_overtook(table, overtaken):
    handle, thing = table.add()
    for _ in range(2 - overtaken):
        table.send_home(handle)
    table.release(handle, sent_home=2)
    for _ in range(overtaken):
        assert thing() is not None
        table.send_home(handle)
    assert thing() is None


def test_a_count_of_arrivals_may_overflow_like_the_senders(table):
    handle, thing = table.add()
    table.export(thing())
    table.release(handle, sent_home=2**32 - 1)
    table.release(handle, sent_home=1)
    assert thing() is None


def test_a_second_release_raises_while_a_message_is_on_its_way(table):
    handle, thing = table.add()
    table.release(handle, sent_home=1)
    with pytest.raises(ValueError, match="below zero"):
        table.release(handle)
    table.send_home(handle)
    assert thing() is None


def test_a_double_release_raises_and_the_others_in_its_message_count(table):
    (first, _), (second, thing) = table.add(), table.add()
    with pytest.raises(ValueError, match="below zero"):
        table.release(first, first, second)
    assert thing() is None


def test_more_arrivals_than_announced_raise_and_leak_nothing(table):
    handle, thing = table.add()
    table.send_home(handle)
    with pytest.raises(ValueError, match="below zero"):
        table.release(handle)
    assert thing() is None
