"""What Chaos.java calls. Each answer follows from its token, so a mixed-up one is seen."""

import asyncio
import contextlib
import importlib
import logging
import queue
import sys
import time

import numpy as np

import packcall

_jobs = queue.Queue()
_log = logging.getLogger("chaotic")


def echo(token, seconds=0):
    time.sleep(seconds)
    return token


def compute(token, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
    return token


async def awaited(token, seconds):
    await asyncio.sleep(seconds)
    return int(packcall.context()["token"])


def logged(token, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        _log.warning("%d", token)
        _jobs.put(token)
        _jobs.get()
    return token


def imported(token, _seconds):
    sys.modules.pop("colorsys", None)
    while True:
        with contextlib.suppress(KeyError):  # another thread removed it in mid-import
            return token + int(importlib.import_module("colorsys").rgb_to_yiq(0, 0, 0)[0])


def called_back(token, function):
    return function(token)


def counted(token, count):
    yield from range(token, token + count)


def negated(tokens):
    time.sleep(0.002)
    return [-token for token in tokens]


class Shifted:
    def __init__(self, by):
        self._by = by

    def __call__(self, x):
        return np.stack([x + self._by, np.full_like(x, self._by)], axis=1)
