"""NNEF graphs as models."""

import shutil

import numpy as np
import pytest

from packcall import nnef
from packcall.models import Batching, Feed, Fetch, LoadError, Signature, load


@pytest.mark.parametrize("archive", [None, "tar", "gztar"])
def test_folders_and_archives(nnef_folder, tmp_path, archive):
    path = nnef_folder()
    if archive:
        path = shutil.make_archive(tmp_path / "model", archive, path)
    model = load(path, batching=Batching())
    spec = {"shape": [-1, 2], "type": "float32"}
    assert model.signature == Signature([Feed("x", **spec)], [Fetch("y", **spec)])
    assert model([[-1, 2], [3, -4]]).tolist() == [[0, 4], [6, 0]]


def test_an_inner_tensor(nnef_folder):
    model = load(nnef_folder(), Signature(fetches=[Fetch("doubled")]))
    assert model([[-1, 2]]).tolist() == [[-2, 4]]


def test_operators_from_a_registry(nnef_folder):
    folder = nnef_folder("cube", "extension tract_registry powers;")
    with pytest.raises(LoadError, match="powers"):
        load(folder)
    registry = nnef.Registry("powers")
    registry.register_unit_element_wise("cube", lambda x: np.power(x, 3))
    assert load(folder, registries=[registry])([[1, -2]]).tolist() == [[8, -64]]
