"""Starts the Java search service, asks it a few questions, and stops it."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

FOLDER = Path(__file__).resolve().parent
QUESTIONS = [
    "How do I fix a flat tyre on my bike?",
    "Why does the sea go in and out?",
    "My program hangs, with its threads stuck waiting",
    "Everything is getting more expensive",
]
CLIENTS = 4
ROUNDS = 25

_loopback = build_opener(ProxyHandler({}))


@contextmanager
def service() -> Iterator[tuple["subprocess.Popen[str]", str]]:
    """Run the service for the length of a `with` block, which gets its process and address."""
    java = [sys.executable, "-m", "packcall", "java"]
    command = [*java, str(FOLDER / "SearchService.java"), str(FOLDER)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, _await_address(process)
        finally:
            process.terminate()
            try:
                process.wait(timeout=90)
            finally:
                process.kill()


def _await_address(process: "subprocess.Popen[str]") -> str:
    for line in process.stdout or ():
        print(f"[java] {line}", end="", flush=True)
        if line.startswith("Listening on "):
            return line.split()[-1]
    raise SystemExit(f"The service did not start (exit code {process.wait()}); see above for why.")


def request(url: str, body: bytes | None = None) -> Any:
    """GET `url`, or POST `body` to it, and return the JSON reply."""
    with _loopback.open(url, body, timeout=120) as reply:
        return json.load(reply)


def search(address: str, question: str) -> Any:
    """Return the hits for a question, best first."""
    return request(f"{address}/search?{urlencode({'q': question})}")


def main() -> None:
    """Print the hits for each question, then the latency under several clients."""
    print("Starting the service. The first run downloads a 90 MB model.", flush=True)
    with service() as (_, address):
        for question in QUESTIONS:
            print(f"\n{question}")
            for hit in search(address, question):
                print(f"  {hit['score']:.2f}  {hit['text']}")

        def milliseconds(question: str) -> float:
            start = time.perf_counter()
            search(address, question)
            return (time.perf_counter() - start) * 1000

        with ThreadPoolExecutor(CLIENTS) as clients:
            latencies = list(clients.map(milliseconds, QUESTIONS * ROUNDS))
        print(
            f"\n{len(latencies)} searches from {CLIENTS} clients at once:"
            f" median {statistics.median(latencies):.1f} ms, slowest {max(latencies):.1f} ms"
        )


if __name__ == "__main__":
    main()
