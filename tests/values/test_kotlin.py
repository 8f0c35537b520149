"""Classes from the real Kotlin compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from packcall._hosts.embedded.installation import jar_path

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def test_data_classes_cross_and_default_bodies_run(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("kotlin"), tmp_path / "kotlin")
    goals = ["kotlin:compile", "dependency:build-classpath", "-Dmdep.outputFile=path.txt"]
    run("mvn", "-q", "-B", f"-Dpackcall.jar={jar_path()}", *goals, cwd=project)
    class_path = f"{project / 'target/classes'}{os.pathsep}{(project / 'path.txt').read_text()}"
    for host in ("in-process", "workers"):
        assert run(sys.executable, "-m", "packcall", "java", "-cp", class_path, "ShopKt", host) == (
            "Item(itemName=tea, brand=acme, isSold=true, stock=null)\n"
            "[Item(itemName=jam, brand=acme, isSold=true, stock=4)]\n"
        )
