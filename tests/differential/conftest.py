import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from packcall._hosts.embedded.find_java import find_java
from packcall._hosts.embedded.installation import jar_path


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """The folder with the classes of this one's Java files."""
    classes = tmp_path_factory.mktemp("differential")
    options = ["-Xlint:all,-path", "-Werror", "-cp", jar_path(), "-d", classes]
    command = [find_java().home / "bin/javac", *options, *Path(__file__).parent.glob("*.java")]
    subprocess.run(command, check=True, timeout=120)
    return classes


@pytest.fixture
def effort():
    """Hypothesis's settings. `make soak` asks for more programs, and gives a seed of its own."""
    asked = os.environ.get("PACKCALL_PROGRAMS")
    return settings(
        max_examples=int(asked or 600),
        derandomize=not asked,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
