"""The streaming example sends distilgpt2's tokens to an HTTP client, one chunk each."""

import http.client
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "stream"
PROMPT = "The lighthouse keeper"
REFERENCE = f"""
from transformers import AutoModelForCausalLM, AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
ids = tokenizer({PROMPT!r}, return_tensors="pt").input_ids
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
made = model.generate(ids, max_new_tokens=20, do_sample=False)[0, ids.shape[1] :]
print(tokenizer.decode(made, skip_special_tokens=True), end="")
"""


def post(address, body):
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=120)
    connection.request("POST", "/", body)
    return connection.getresponse()


def test_the_tokens_are_those_that_transformers_generates():
    reference = subprocess.run(
        [sys.executable, "-c", REFERENCE], stdout=subprocess.PIPE, timeout=600, check=True
    )
    command = [sys.executable, "-m", "packcall", "java", EXAMPLE / "TokenService.java"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            address = urlsplit(service.stdout.readline().strip())
            assert post(address, "").status == 400
            post(address, PROMPT).close()  # a client that leaves must not hold the worker
            chunks = list(iter(post(address, PROMPT).read1, b""))
        finally:
            service.terminate()
    assert b"".join(chunks) == reference.stdout
    assert len(chunks) >= 10
