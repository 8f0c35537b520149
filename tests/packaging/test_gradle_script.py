"""How tools/gradle chooses a Gradle. Scripts stand in for the downloads."""

import hashlib
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / "tools"


@pytest.fixture
def programs(tmp_path):
    """A folder at the head of PATH, where conda is out of order."""
    folder = tmp_path / "programs"
    folder.mkdir()
    write_script(folder / "micromamba", "exit 1")
    write_script(folder / "gradle", "echo Gradle 4.4.1")
    return folder


@pytest.fixture
def script(tmp_path):
    return shutil.copytree(TOOLS, tmp_path / "project" / "tools") / "gradle"


@pytest.fixture
def download(script, programs, tmp_path):
    """The archive that curl will deliver."""
    version = re.search(r"^version=(.*)", script.read_text(), re.MULTILINE)[1]
    path = tmp_path / "download.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"gradle-{version}/bin/gradle", '#!/bin/sh\necho downloaded "$@"\n')
    copy = 'cp "$(dirname "$0")/../download.zip" "$2"'
    write_script(programs / "curl", f'while [ "$1" != --output ]; do shift; done\n{copy}')
    return path


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def path_with(programs):
    return f"{programs}{os.pathsep}{os.environ['PATH']}"


def test_a_recent_gradle_on_path_is_used_without_a_daemon(sh, script, programs, download):
    write_script(programs / "gradle", 'echo Gradle 10.0; echo on PATH "$@"')
    output = sh(script, "test", PATH=path_with(programs))
    assert re.search(r"^on PATH --no-daemon .* test$", output, re.MULTILINE)


def test_an_old_gradle_gives_way_to_a_download_that_is_kept(sh, script, programs, download):
    checksum = hashlib.sha256(download.read_bytes()).hexdigest()
    script.write_text(re.sub(r"(?m)^sha256=.*", f"sha256={checksum}", script.read_text()))
    assert "downloaded --no-daemon" in sh(script, PATH=path_with(programs))
    download.unlink()
    assert sh(script, PATH=path_with(programs)).startswith("downloaded --no-daemon")


def test_a_download_with_another_checksum_is_discarded(sh, script, programs, download):
    assert "does not match its checksum" in sh(script, PATH=path_with(programs), succeeds=False)
    assert list((script.parents[1] / ".tools").iterdir()) == []
