"""Runs each public static method of the Java classes here, and checks that nothing is left."""

import re
import subprocess
from pathlib import Path

import pytest

# Scenario is the runner, and other tests name the methods of the rest.
SOURCES = [
    source
    for source in sorted(Path(__file__).parent.glob("*.java"))
    if source.stem not in ("Scenario", "Chaos", "Exhaustion", "Exits", "Faults", "Footprint")
]
SCENARIOS = [
    f"{source.stem}.{method}"
    for source in SOURCES
    for method in re.findall(r"public static void (\w+)\(\)", source.read_text())
]


def test_each_method_that_is_not_private_is_a_scenario(scenario_classpath):
    """The compiler has the last word, so a changed declaration cannot drop out of the list."""
    classes = [source.stem for source in SOURCES]
    command = ["javap", "-package", "-cp", scenario_classpath, *classes]
    listings = subprocess.check_output(command, text=True, timeout=60).split("Compiled from")[1:]
    compiled = [
        f"{name}.{method}"
        for name, listing in zip(classes, listings, strict=True)
        for method in re.findall(r"(\w+)\(", listing)
        if method != name
    ]
    assert compiled == SCENARIOS


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(jvm, scenario):
    jvm.run(scenario)
    jvm.assert_nothing_left()


@pytest.mark.slow
def test_200_random_kills_under_load(jvm):
    print(jvm.run("Faults.randomKills", timeout=400))
    jvm.assert_nothing_left()
