"""`packcall classpath`."""

from __future__ import annotations

import argparse

from packcall._hosts.embedded.installation import jar_path

SUMMARY = "print the class path that a Java program needs"


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(args: argparse.Namespace) -> int:
    print(jar_path())
    return 0
