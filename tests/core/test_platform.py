"""The platform layer, as far as this system can run another's form of it."""

import ast
import os
import sys
import sysconfig
from pathlib import Path

import pytest

from packcall import _native, _platform
from packcall._hosts.embedded import installation
from packcall._hosts.peer import Peer


def test_each_system_has_the_same_names():
    def names(system):
        body = ast.parse(Path(_platform.__file__).with_name(system).read_text()).body
        declared = (getattr(each, "targets", [getattr(each, "target", each)])[0] for each in body)
        found = {getattr(each, "name", getattr(each, "id", "_")) for each in declared}
        return {name for name in found if not name.startswith("_")}

    assert names("windows.py") == names("posix.py") > {"lock", "FAULTS"}


def test_a_framework_build_of_macos_has_its_library_at_its_root(monkeypatch, tmp_path):
    root = tmp_path / "Python.framework/Versions/3.13"
    root.mkdir(parents=True)
    (root / "Python").touch()
    monkeypatch.setattr(sys, "base_prefix", str(root))
    monkeypatch.setitem(sysconfig.get_config_vars(), "PYTHONFRAMEWORK", "Python")
    assert installation.libpython() == str(root / "Python")


def test_loaded_libraries_are_listed():
    assert os.path.realpath(_native.__file__) in map(os.path.realpath, _native.loaded_libraries())


def test_a_peer_without_a_host_cannot_call_java():
    with pytest.raises(RuntimeError, match="not connected"):
        Peer().call_java("identity", 1)
