import subprocess
import time
from pathlib import Path

import pytest

import packcall
from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from_python")
    options = ["-Xlint:all,-path", "-Werror", "-parameters", "-cp", jar_path(), "-d", folder]
    command = [find_java().home / "bin/javac", *options, *Path(__file__).parent.glob("*.java")]
    subprocess.run(command, check=True, timeout=120)
    return folder


@pytest.fixture(scope="session")
def spawned(classes):
    with packcall.spawn_jvm([classes]) as jvm:
        yield jvm


@pytest.fixture(scope="session")
def embedded(jvm, classes):
    """A class loader of its own keeps this Shop from other tests' classes of that name."""
    import jpype

    parent = jvm("org.packcall.Function").class_.getClassLoader()
    loader = jvm.java.net.URLClassLoader([jvm.java.io.File(str(classes)).toURI().toURL()], parent)
    return lambda name: jpype.JClass(name, loader=loader)


@pytest.fixture(params=["embedded", "spawned"])
def java_class(request):
    host = request.getfixturevalue(request.param)
    if request.param == "spawned":
        return host.java_class
    return lambda name: packcall.java_class(host(name) if name == "Shop" else name)


@pytest.fixture
def Shop(java_class):
    return java_class("Shop")


@pytest.fixture(scope="session")
def eventually():
    def wait(holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait
