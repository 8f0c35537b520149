"""Runs each public static method of the Java classes here, and checks that nothing is left."""

import re
from pathlib import Path

import pytest

CLASSES = ["Calls", "Deadlines", "Crashes", "Setup", "Replacement", "Tensors"]
SCENARIOS = [
    f"{name}.{method}"
    for name in CLASSES
    for method in re.findall(
        r"public static void (\w+)\(\)", Path(__file__).with_name(f"{name}.java").read_text()
    )
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(jvm, scenario):
    jvm.run(scenario)
    jvm.assert_nothing_left()


def test_200_random_kills_under_load(jvm):
    print(jvm.run("Faults.randomKills", timeout=400))
    jvm.assert_nothing_left()
