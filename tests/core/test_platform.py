"""What a system lacks is refused aloud. Deleting a name stands for a system without it."""

import _signal
import _socket
import os

import pytest

from packcall import _native, _platform
from packcall._hosts.peer import Peer


@pytest.mark.parametrize(
    ("module", "name", "use"),
    [
        (os, "setsid", _platform.leave_process_group),
        (_socket, "AF_UNIX", _platform.local_family),
        (_signal, "SIGHUP", lambda: _platform.signal_numbers("SIGINT", "SIGHUP")),
    ],
)
def test_a_missing_ability_is_named(monkeypatch, module, name, use):
    monkeypatch.delattr(module, name)
    with pytest.raises(NotImplementedError, match=f"has no {module.__name__}.{name}; only Linux"):
        use()


def test_loaded_libraries_are_listed():
    assert os.path.realpath(_native.__file__) in _platform.loaded_files()


def test_a_peer_without_a_host_cannot_call_java():
    with pytest.raises(RuntimeError, match="not connected"):
        Peer().call_java("identity", 1)
