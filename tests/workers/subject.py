"""What the Java scenarios call."""

import ctypes
import os
import re
import sys
import sysconfig
import threading
import time
from pathlib import Path


def pid():
    return os.getpid()


def echo(value, seconds=0):
    time.sleep(seconds)
    return value


def apply(function, *args):
    return function(*args)


def apply_on_thread(function, *args):
    results = []
    thread = threading.Thread(target=lambda: results.append(function(*args)))
    thread.start()
    thread.join()
    return results[0]


def apply_for_ever(function):
    while True:
        function()


def spin(started):
    started()
    while True:
        pass


def hold_gil(marker):
    Path(marker).touch()
    re.match(r"(a+)+$", "a" * 100 + "b")


def segfault():
    ctypes.string_at(0)


def leave(code):
    print("last words", file=sys.stderr)
    os._exit(code)


def die_at_first(counter, deaths):
    with Path(counter).open("a") as file:
        file.write(".")
    if (attempts := Path(counter).stat().st_size) <= deaths:
        os._exit(1)
    return attempts


_hoard = []


def hoard(megabytes):
    _hoard.append(b"x" * (megabytes << 20))
    return os.getpid()


def make_venv(folder):
    """An environment with this one's packages, and one module more."""
    import venv

    venv.create(folder, symlinks=True)
    [packages] = Path(folder).glob("lib/*/site-packages")
    ours = sysconfig.get_path("purelib")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
    (packages / "only_here.py").write_text("def one(): return 1\n")
    return str(folder)


class Counter:
    def __init__(self):
        self.count = 0

    def next(self):
        self.count += 1
        return self.count


def double_into(source, target):
    target[...] = 2 * source


def filled(count, value):
    import numpy as np

    return np.full(count, value, np.float32)


def keep(array):
    _hoard.append(array)


def first_kept():
    return float(_hoard[0][0])


def until_gone(file):
    """Cannot be cancelled, as native code cannot, but leaves the GIL free."""
    Path(file).touch()
    os.system(f"while [ -e {file} ]; do sleep 0.01; done")


def pids(count):
    for _ in range(count):
        yield os.getpid()


def variable(name):
    return os.environ.get(name)


def start_child():
    import subprocess

    _hoard.append(subprocess.Popen(["sleep", "600"], preexec_fn=os.setpgrp))
    return _hoard[-1].pid


class Resource:
    def __init__(self, name):
        self.name = name

    def whose(self):
        return f"{self.name} {os.getpid()}"

    def close(self):
        Path(f"closed-{os.getpid()}").touch()
