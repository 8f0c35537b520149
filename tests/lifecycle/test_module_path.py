"""The jar as a named module."""

import sys
from pathlib import Path

import pytest

SHOP = Path(__file__).parent / "java/modular"


def javac(launch, *sources):
    options = ["-Xlint:all", "-Werror", "-p", launch.jar, "-d", "shop"]
    return launch.start(launch.jdk / "bin/javac", *options, SHOP / "module-info.java", *sources)


@pytest.mark.parametrize(("where", "last"), [("here", ["shop"]), ("workers", [])])
def test_a_named_module_can_use_it(launch, where, last):
    javac(launch, SHOP / "shop/Main.java").finish()
    options = ["--enable-native-access=org.packcall", f"-Dpackcall.python={sys.executable}"]
    modules = ["-p", f"{launch.jar}:shop", "-m", "shop/shop.Main"]
    outcome = launch.start(launch.jdk / "bin/java", *options, *modules, where).finish()
    answers = ["Item[name=tea, count=4]", "42", "-1.5"]
    assert outcome.lines == ["org.packcall", *answers, "3 events", *last]


def test_only_the_api_is_exported(launch):
    described = launch.start(launch.jdk / "bin/java", "-p", launch.jar, "-d", "org.packcall")
    lines = described.finish().lines
    assert [line for line in lines if line.startswith(("exports", "opens"))] == [
        "exports org.packcall"
    ]
    friends = {name for line in lines if " to " in line for name in line.split(" to ")[1].split()}
    assert friends == {"org.packcall.arrow", "org.packcall.jackson"}
    source = launch.folder / "Peek.java"
    source.write_text("package shop; class Peek { org.packcall.internal.core.Call call; }")
    assert "does not export it" in javac(launch, source).finish(code=1).err
