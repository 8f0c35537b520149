"""The search demo, as a running service."""

import runpy
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError

import numpy as np
import pytest

from packcall.models import load

FOLDER = Path(__file__).parents[2] / "examples" / "search"
DOCUMENTS = (FOLDER / "documents.txt").read_text().splitlines()
demo = SimpleNamespace(**runpy.run_path(str(FOLDER / "demo.py")))

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def embed():
    """The model in this process, with no Java involved."""
    return load("Xenova/all-MiniLM-L6-v2", task="embed")


@pytest.fixture(scope="module")
def address():
    with demo.service() as (_, address):
        yield address


def test_embeddings_seen_in_java_equal_plain_pythons(address, embed):
    texts = [*DOCUMENTS, 'Crème brûlée, "quoted" 😀', "long " * 1000]
    in_java = np.array(demo.request(f"{address}/embed", "\n".join(texts).encode()), np.float32)
    np.testing.assert_allclose(in_java, embed(texts), atol=1e-6, strict=True)


def test_java_ranks_as_numpy_does(address, embed):
    question = "Which animals travel far?"
    scores = embed(DOCUMENTS) @ embed([question])[0]
    best = np.argsort(-scores)[:3]
    hits = demo.search(address, question)
    assert [hit["text"] for hit in hits] == [DOCUMENTS[row] for row in best]
    assert [hit["score"] for hit in hits] == pytest.approx(scores[best], abs=1e-5)


def test_concurrent_questions_each_get_their_own_answer(address):
    answers = ["inner tube", "tides", "deadlock", "Inflation"]
    with ThreadPoolExecutor(8) as clients:
        replies = clients.map(lambda question: demo.search(address, question), demo.QUESTIONS * 10)
        for hits, answer in zip(replies, answers * 10, strict=True):
            assert answer in hits[0]["text"]


def test_lines_saved_on_windows_read_as_clean_ones(address):
    clean = demo.request(f"{address}/embed", b"one\ntwo")
    assert demo.request(f"{address}/embed", b"\xef\xbb\xbfone\r\n\r\ntwo\r\n") == clean


@pytest.mark.parametrize(
    ("path", "status", "remedy"),
    [("/search", 400, "?q=TEXT"), ("/search?q=", 400, "?q=TEXT"), ("/find", 404, "GET /search")],
)
def test_a_bad_request_says_what_to_send(address, path, status, remedy):
    with pytest.raises(HTTPError) as refusal:
        demo.request(address + path)
    with refusal.value as reply:
        assert reply.status == status
        assert remedy in reply.read().decode()
    assert len(demo.search(address, "bread")) == 3


def test_sigterm_lets_the_request_in_flight_finish(capfd):
    texts = DOCUMENTS * 20
    with demo.service() as (process, address), ThreadPoolExecutor(1) as client:
        reply = client.submit(demo.request, f"{address}/embed", "\n".join(texts).encode())
        # Python has done the first of 60 batches.
        assert process.stdout.readline() == f"Embedded 8 of {len(texts)}\n"
        process.terminate()
        assert np.shape(reply.result()) == (len(texts), 384)
        assert process.stdout.read().endswith(f"Embedded {len(texts)} of {len(texts)}\nStopped\n")
        assert process.wait(timeout=30) == 128 + signal.SIGTERM
    output, errors = capfd.readouterr()
    assert f"Indexed {len(DOCUMENTS)} of {len(DOCUMENTS)}" in output
    assert "Exception" not in errors
    assert "Traceback" not in errors
