"""A name gives the same model whether the hub is up or not, or else a refusal."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from .stand_in_hub import Hub

# The client reads its settings once, so it lives in a process of its own.
LOADER = """
import json, sys
from packcall.models import Fetch, LoadError, Signature, _hub, load
_hub._WARM_SECONDS = _hub._COLD_SECONDS = float(sys.argv[1])
for line in sys.stdin:
    name, fetch = json.loads(line)
    try:
        print(load(name, Signature(fetches=[Fetch(fetch)]))([1])[0])
    except LoadError as error:
        print(repr(str(error)))
"""
RELOADS = """
import java.util.List;
import org.packcall.*;
public class Reloads {
  public static void main(String[] args) throws Exception {
    try (Python py = Python.builder().workers(1).start()) {
      Model model = Model.load(py, "a/moving");
      System.out.println("loaded");
      System.in.read();
      py.reload();
      System.out.println(model.asFunction().call(List.of(1)).as(float[].class)[0]);
      model.replace(ModelSource.of("a/moving"));
      System.out.println(model.asFunction().call(List.of(1)).as(float[].class)[0]);
    }
  }
}
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}


def times(factor, folder=None):
    """With a folder, its weights are saved there under a name that cannot be guessed."""
    text = "(float[n] x) => (float[m] y) { inner = Mul(x, w) y = Abs(inner) }"
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]> g ' + text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(512, factor, "f4"), "w"))
    if folder:
        onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="weights.bin")
    return model.SerializeToString()


@pytest.fixture(scope="module")
def server():
    hub = Hub()
    yield hub
    hub.close()


@pytest.fixture
def hub(server):
    server.mode = "up"
    return server


@pytest.fixture(scope="module")
def env(server, tmp_path_factory):
    own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    home = str(tmp_path_factory.mktemp("hub"))
    quiet = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    return (
        own
        | quiet
        | {"HF_ENDPOINT": server.url, "HF_HOME": home, "no_proxy": "*", "HF_HUB_ETAG_TIMEOUT": "3"}
    )


@pytest.fixture(scope="module")
def run(env):
    with subprocess.Popen([sys.executable, "-uc", LOADER, "3"], env=env, **PIPES) as loader:

        def ask(name, fetch="y"):
            print(json.dumps([name, fetch]), file=loader.stdin)
            return loader.stdout.readline().strip()

        yield ask


def test_a_plain_name_never_gives_another_cached_file(hub, run, env):
    hub.publish("a/two", {"onnx/model.onnx": times(2), "onnx/model_quantized.onnx": times(3)})
    assert run("hf://a/two/onnx/model_quantized.onnx") == "3.0"
    hub.mode = "down"
    assert "the cache lacks 'onnx/model.onnx'" in run("a/two")
    shutil.rmtree(f"{env['HF_HOME']}/hub/models--a--two/packcall")  # as another tool leaves it
    assert "the cache has only 'onnx/model_quantized.onnx'" in run("a/two")
    assert run("hf://a/two/onnx/model_quantized.onnx") == "3.0"
    hub.mode = "up"
    assert run("a/two") == "2.0"
    hub.mode = "down"
    assert run("a/two") == "2.0"


def test_a_stalled_hub_is_given_up(hub, run):
    hub.publish("a/lone", {"ranker.onnx": times(4)})
    assert run("a/lone") == "4.0"
    hub.mode = "stalled"
    assert run("a/lone") == "4.0"
    hub.publish("a/lone", {"ranker.onnx": times(5)})
    hub.mode = "listing only"
    assert "'ranker.onnx' did not come" in run("a/lone")


def test_revisions(hub, run):
    hub.publish("a/pr", {"model.onnx": times(1)})
    hub.publish("a/pr", {"model.onnx": times(5)}, "refs/pr/1")
    names = ["a/pr@refs/pr/1", "hf://a/pr@refs/pr/1/model.onnx", "hf://a/pr@refs%2Fpr%2F1", "a/pr"]
    assert "it has no revision 'v9'" in run("a/pr@v9")
    for hub.mode in ("up", "down"):
        assert list(map(run, names)) == ["5.0", "5.0", "5.0", "1.0"]


def test_a_gated_repository_says_so_and_leaves_the_cached_commit_in_place(hub, run):
    hub.publish("a/gated", {"model.onnx": times(6)})
    assert run("a/gated") == "6.0"
    hub.publish("a/gated", {"model.onnx": times(7)})
    hub.mode = "gated"
    assert "accept its terms on its page, and set HF_TOKEN" in run("a/gated")
    hub.mode = "down"
    assert run("a/gated") == "6.0"


def test_external_weights_are_found_by_their_location(hub, run, tmp_path):
    files = {"onnx/model.onnx": times(8, tmp_path)}
    hub.publish("a/torn", files)
    assert "needs 'onnx/weights.bin', which its repository lacks" in run("a/torn")
    hub.publish("a/large", files | {"onnx/weights.bin": (tmp_path / "weights.bin").read_bytes()})
    for hub.mode in ("up", "down"):
        assert run("a/large") == run("a/large", "inner") == "8.0"


def test_a_new_worker_loads_the_commit_that_the_others_have(hub, env, tmp_path):
    hub.publish("a/moving", {"model.onnx": times(1)})
    (tmp_path / "Reloads.java").write_text(RELOADS)
    command = [sys.executable, "-m", "packcall", "java", tmp_path / "Reloads.java"]
    with subprocess.Popen(command, env=env, **PIPES) as java:
        assert java.stdout.readline() == "loaded\n"
        hub.publish("a/moving", {"model.onnx": times(9)})
        assert java.communicate("\n", timeout=120)[0].split() == ["1.0", "9.0"]
