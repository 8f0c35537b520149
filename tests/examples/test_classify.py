"""The image classification example, against timm's own pipeline."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PROGRAM = Path(__file__).parents[2] / "examples" / "classify" / "Classify.java"


def test_java_names_the_class_that_timm_does():
    import timm
    from PIL import Image

    photo = str(files("sklearn.datasets.images") / "flower.jpg")
    command = [sys.executable, "-m", "packcall", "java", PROGRAM, photo]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=300, check=True)
    _, *guesses = output.stdout.splitlines()

    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    best = int(model(prepare(Image.open(photo))[None]).argmax())
    assert len(guesses) == 5
    assert guesses[0].endswith(f"%  {timm.data.ImageNetInfo().index_to_description(best)}")
