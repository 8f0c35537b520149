"""The service, tested from pytest with a fake in place of its Python module."""

import json
import sys
import types
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from packcall.testing import Spy

JAR = Path(__file__).parents[3] / "target" / "keywords.jar"


def most_frequent(text, limit):
    if text == "broken":
        raise ValueError("no such words")
    return [{"word": "fake", "count": limit}]


@pytest.fixture(scope="module")
def fake():
    module = types.ModuleType("keywords")
    module.most_frequent = Spy(most_frequent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "keywords", module)
        yield module.most_frequent


@pytest.fixture(scope="module")
def post(java_service, fake):
    # Without workers, the service's Python is the one that runs these tests.
    service = java_service(
        JAR, "--server.port=0", "--python.workers=0", ready=r"started on port (\d+)"
    )

    def send(text):
        url = f"http://127.0.0.1:{service.ready[1]}/keywords?limit=2"
        request = urllib.request.Request(url, text.encode(), {"Content-Type": "text/plain"})
        with urllib.request.urlopen(request, timeout=60) as reply:
            return json.load(reply)

    send.service = service
    return send


def test_the_request_reaches_python_and_its_answer_the_client(post, fake):
    assert post("tea for two") == [{"word": "fake", "count": 2}]
    assert fake.args[-1] == ("tea for two", 2)


def test_a_value_error_is_a_bad_request(post):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        post("broken")
    with refusal.value as reply:
        assert (reply.status, json.load(reply)["detail"]) == (400, "no such words")


def test_the_classes_inside_the_jar_are_at_hand(post):
    assert post.service.java_class("example.Keywords.Keyword")("tea", 1).word() == "tea"
