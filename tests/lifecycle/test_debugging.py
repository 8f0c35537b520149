"""The debuggers of docs/operating.md, in each host."""

import itertools
import json
import socket
import time

import pytest

THREADS = ["main", "earlier", "later", "deadline", "future"]
LISTEN = """
import debugpy, pathlib
pathlib.Path("port").write_text(str(debugpy.listen(("127.0.0.1", 0))[1]))
debugpy.wait_for_client()
"""


class Editor:
    """The editor's side of the Debug Adapter Protocol."""

    def __init__(self, connection):
        self._stream, self._numbers, self._unread = (
            connection.makefile("rwb"),
            itertools.count(1),
            [],
        )

    def send(self, command, **arguments):
        request = {"type": "request", "seq": next(self._numbers), "command": command}
        body = json.dumps({**request, "arguments": arguments}).encode()
        self._stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._stream.flush()

    def receive(self, name):
        while True:
            for message in self._unread:
                if name in (message.get("event"), message.get("command")):
                    self._unread.remove(message)
                    return message.get("body")
            size = int(self._stream.readline().split(b":")[1])
            self._stream.readline()
            self._unread.append(json.loads(self._stream.read(size)))

    def ask(self, command, **arguments):
        self.send(command, **arguments)
        return self.receive(command)


def start(launch, host, body, set_up):
    (launch.folder / "debugged.py").write_text(f"def price(thread):\n    {body}\n    return 1\n")
    return launch.program("python" if host == "python" else "java", "Debugged", host, set_up)


@pytest.mark.slow
@pytest.mark.extras
@pytest.mark.parametrize("where", ["java", "python", "workers"])
def test_debugpy_stops_on_every_thread(launch, where):
    program = start(launch, where, "len(thread)", LISTEN)
    port, end = launch.folder / "port", time.monotonic() + 60
    while not (port.exists() and port.read_text()):
        assert time.monotonic() < end, program.finish()
        time.sleep(0.05)
    with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=60) as connection:
        editor = Editor(connection)
        editor.ask("initialize", adapterID="debugpy")
        editor.send("attach", justMyCode=True)
        editor.receive("initialized")
        source = {"path": str(launch.folder / "debugged.py")}
        editor.ask("setBreakpoints", source=source, breakpoints=[{"line": 2}])
        editor.ask("configurationDone")
        for expected in THREADS:
            thread = editor.receive("stopped")["threadId"]
            frame = editor.ask("stackTrace", threadId=thread)["stackFrames"][0]["id"]
            assert editor.ask("evaluate", expression="thread", frameId=frame)["result"] == repr(
                expected
            )
            editor.ask("continue", threadId=thread)
        program.finish()


STOP = "thread == 'unwatched' or breakpoint()"


def test_pdb_stops_on_every_thread(launch, host):
    typed = "p 'at', thread\nc\n" * len(THREADS)
    set_up = f"import io, sys; sys.stdin = io.StringIO({typed!r})"
    out = start(launch, host, STOP, set_up).finish().out
    assert [thread for thread in THREADS if f"('at', '{thread}')" in out] == THREADS


def test_breakpoint_in_a_worker_says_what_to_do(launch):
    assert "debugpy.listen" in start(launch, "workers", STOP, "").finish(code=1).err
