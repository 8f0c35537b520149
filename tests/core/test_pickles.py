"""What users pickled must open after packcall's private modules have moved."""

import pickle

import pytest

import packcall

STORED = [packcall.GlobalPool2DAttrs("NHWC"), packcall.Attrs(), packcall.global_avg_pool2d]

# pickle.dumps(STORED, 0), by packcall 0.1.0.
OLD_PICKLE = (
    b"(lp0\nccopy_reg\n_reconstructor\np1\n(cpackcall._pooling\nGlobalPool2DAttrs\np2\nc_"
    b"_builtin__\nobject\np3\nNtp4\nRp5\n(dp6\nVlayout\np7\nVNHWC\np8\nsbag1\n(cpackcall._poo"
    b"ling\nAttrs\np9\ng3\nNtp10\nRp11\nacpackcall._pooling\nglobal_avg_pool2d\np12\na."
)


def test_a_pickle_of_the_first_release_opens():
    assert pickle.loads(OLD_PICKLE) == STORED


@pytest.mark.parametrize("value", [*STORED, packcall.Device("cpu"), packcall.JavaError])
def test_a_pickle_names_no_private_module(value):
    pickled = pickle.dumps(value)
    assert b"packcall._" not in pickled
    assert pickle.loads(pickled) == value
