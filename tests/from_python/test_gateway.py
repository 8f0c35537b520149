"""A running service that Python connects to."""

import contextlib
import os
import random
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import packcall
from packcall import JavaError, JvmGoneError, _native
from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}


@pytest.fixture(scope="module")
def folder():
    """pytest's own is too deep for a socket."""
    made = Path(tempfile.mkdtemp())
    yield made
    shutil.rmtree(made)


@contextlib.contextmanager
def running(classes, *arguments, options=(), stderr=None):
    entries = os.pathsep.join([str(classes), jar_path()])
    command = [find_java().java, "-Xmx64m", *options, "-cp", entries, "Service", *arguments]
    with subprocess.Popen(command, stderr=stderr, **PIPES) as process:

        def ask(line):
            print(line, file=process.stdin)
            return process.stdout.readline().strip()

        process.ask, process.is_ready = ask, process.stdout.readline() == "ready\n"
        yield process


@pytest.fixture(scope="module")
def service(classes, folder):
    with running(classes, folder / "shop.sock") as process:
        process.path = folder / "shop.sock"
        yield process


@pytest.fixture
def client(service):
    with packcall.connect(service.path) as jvm:
        yield jvm


def test_functions_objects_tensors_and_callbacks(service, client):
    assert stat.S_IMODE(service.path.stat().st_mode) == 0o600
    assert "python" not in Path(f"/proc/{service.pid}/maps").read_text().lower()
    assert client.getFunction("echo").pushArg("tea").invoke().asString() == "tea"
    assert client.exported("shop").total(["tea"]) == {"items": ["tea"], "total": 3}
    array = np.arange(150_000, dtype=np.float32)
    assert np.array_equal(client.require("apply")(np.negative, array), -array)
    client.register("test.price", len)
    assert service.ask("test.price") == "3"
    assert client.listNames() == ["apply", "echo", "lend", "test.price"]
    with pytest.raises(LookupError, match="did you mean 'echo'"):
        client.require("eco")
    with pytest.raises(LookupError, match="did you mean 'shop'"):
        client.exported("shp")


def test_a_client_has_only_its_own_names_and_they_go_with_it(service, client, eventually):
    with packcall.connect(service.path) as other:
        other.register("test.mine", len)
        other.register("test.mine", str.upper, override=True)
        lent = other.require("lend")()
        assert (service.ask("test.mine"), service.ask("lent")) == ("TEA", "1")
        for name in ("test.mine", "echo"):
            with pytest.raises(ValueError, match="belongs to"):
                client.register(name, len, override=True)
            assert not client.remove(name)
        assert client.getFunction("test.mine") is None
    client.register("test.mine", len)  # it is free at once
    eventually(lambda: service.ask("lent") == "0")
    with pytest.raises(JvmGoneError):
        lent.items()


@pytest.mark.parametrize(
    "reach",
    [
        "client.java_class('java.lang.System')",
        "client.implement('java.lang.Runnable', print)",
        "shop.getClass()",
        "client.require('lend')().getClass()",
        "client.require('lend').getClass()",
        "shop.reflective().getClassLoader()",
        "shop.reflective().forName('java.lang.System')",
        "shop.fillHeap()",
        "shop.opened",
        "setattr(shop, 'owner', 'me')",
        "peer.call_java('adapt', shop.reflective(), 'fillHeap', True)",
        "peer.call_java('adapt', shop, 'getClass', False)",
        "peer.call_java('invoke', Path('.'), 'toFile')",
        "peer.call_java('invoke', peer.call_java('asObject', Path('.')), 'toFile')",
        "peer.call_java('invoke', peer.call_java('asObject', len), 'copy')",
    ],
)
def test_a_client_reaches_only_what_was_offered(client, reach):
    names = {"client": client, "shop": client.exported("shop"), "peer": client._peer, "Path": Path}
    with pytest.raises(JavaError, match=r"SecurityException.*allowClasses"):
        eval(reach, names)


def test_a_client_cannot_fill_the_services_memory(client):
    with pytest.raises(JavaError, match="32nd of the service's heap"):
        client.require("echo")("x" * 40_000_000)
    for large in (np.zeros(20_000_000, np.int8), np.zeros((20_000_000, 0))):
        with pytest.raises(TypeError, match="8th of the service's heap"):
            client.exported("shop").total(large)
    with pytest.raises(JavaError, match="1 GiB"):
        client._peer.call_java("allocate", 1 << 40)
    assert client.require("echo")(1) == 1


CLIENT = """
import packcall, sys
jvm = packcall.connect(sys.argv[1])
jvm.register("test.far", len)
print(flush=True)
sys.stdin.read()
"""


def test_a_frozen_or_dead_client_costs_the_service_one_exception(service, client, eventually):
    with subprocess.Popen([sys.executable, "-c", CLIENT, service.path], **PIPES) as python:
        try:
            python.stdout.readline()
            python.send_signal(signal.SIGSTOP)
            os.waitpid(python.pid, os.WUNTRACED)
            assert service.ask("test.far") == "CallTimeoutException"
            assert client.require("echo")(1) == 1
            python.send_signal(signal.SIGCONT)
            eventually(lambda: service.ask("test.far") == "3")
        finally:
            python.kill()
    eventually(lambda: "test.far" not in service.ask("names"))


def test_a_callback_that_outlasts_the_timeout_costs_only_its_call(client):
    with pytest.raises(JvmGoneError, match=r"dropped this call.*still works"):
        client.require("apply")(time.sleep, 2)
    assert client.require("echo")(1) == 1


def test_garbage_hurts_nobody_else(service, client):
    chance = random.Random(0)
    for size in (0, 1, 14, 100_000):
        with socket.socket(socket.AF_UNIX) as raw, contextlib.suppress(ConnectionError):
            raw.connect(str(service.path))
            raw.sendall(chance.randbytes(size))
    with packcall.connect(service.path) as garbled:
        channels = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                _native, "open_channel", lambda bell, box, _: channels.append((bell, os.dup(box)))
            )
            for _ in range(30):
                garbled._peer._open(b"U", 1)
        for bell, box in channels:
            os.pwrite(box, bytes([chance.choice([1, 1, 2, 4])]) + chance.randbytes(200), 320)
            size = chance.choice([0, 24, 200, 2**31 - 1, 2**32 - 1])
            os.pwrite(box, (1).to_bytes(4, sys.byteorder) + size.to_bytes(4, sys.byteorder), 64)
            os.close(box)
            with contextlib.suppress(ConnectionError):
                bell.send(b"!")
        assert garbled.require("echo")(1) == client.require("echo")(1) == 1


def test_the_socket_is_taken_only_if_it_is_abandoned(classes, folder, service):
    (folder / "notes").write_text("mine")
    for name, message in [("shop.sock", "listens there"), ("notes", "a file of that name")]:
        with running(classes, folder / name, stderr=subprocess.PIPE) as refused:
            assert message in refused.stderr.read()
    assert (folder / "notes").read_text() == "mine"
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(folder / "old.sock"))
    with running(classes, folder / "old.sock") as next_one:
        jvm = packcall.connect(folder / "old.sock")
        echo = jvm.require("echo")
        assert next_one.ask("close") == "closed"
        with pytest.raises(JvmGoneError, match="has ended the connection"):
            echo(1)
        with pytest.raises(ConnectionError, match="start the service"):
            packcall.connect(folder / "old.sock")


def test_the_agent_opens_a_gateway_in_an_application_as_it_is(classes, folder):
    agent = f"-javaagent:{jar_path()}={folder / 'agent.sock'}"
    with running(classes, options=[agent]), packcall.connect(folder / "agent.sock") as jvm:
        assert jvm.java_class("Shop")(len).total(["tea"])["total"] == 3
    assert not (folder / "agent.sock").exists()
