"""`Python.builder().requirements(..)`, from the wheel's jar."""

import json
import os
import shutil
import signal
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import pytest

import packcall

BUILDING = "Building a Python environment"


def write_wheel(folder, name, version="1", requires=()):
    """Write a package that holds nothing but its metadata."""
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    with zipfile.ZipFile(path, "w") as archive:
        info = f"{name}-{version}.dist-info"
        needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
        archive.writestr(f"{info}/METADATA", metadata + needs)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


def reports(output):
    lines = [line for line in output.splitlines() if line.startswith("report ")]
    return [json.loads(line.removeprefix("report ")) for line in lines]


class Application:
    """WithRequirements.java, with a project folder and a cache of its own."""

    def __init__(self, sh, class_path, python, folder):
        self.sh, self.class_path, self.python = sh, class_path, python
        self.project = folder / "my project"
        self.project.mkdir()
        self.cache = folder / "my cache"
        self.requirements = self.project / "requirements.txt"
        self.requirements.touch()

    def start(self, *files, threads=1, **variables):
        java = [shutil.which("java"), "-cp", self.class_path, f"-Dthreads={threads}"]
        settings = {"PACKCALL_PYTHON": self.python, "PACKCALL_CACHE": self.cache, **variables}
        files = files or [self.requirements]
        return self.sh.start(*java, "WithRequirements", *files, cwd=self.project.parent, **settings)

    def run(self, *files, **variables):
        """Return the one report, with whether the environment had to be built."""
        output = self.sh.finish(self.start(*files, **variables))
        (report,) = reports(output)
        return {**report, "built": BUILDING in output}

    def fail(self, *files, **variables):
        return self.sh.finish(self.start(*files, **variables), succeeds=False)

    def environments(self):
        entries = self.cache.glob("environments/*")
        return [str(each) for each in entries if each.is_dir()]


@pytest.fixture(scope="module")
def class_path(sh, installed_python, tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    jar = sh(installed_python, "-m", "packcall", "classpath").strip()
    sh("javac", "-cp", jar, "-d", classes, Path(__file__).with_name("WithRequirements.java"))
    return f"{classes}{os.pathsep}{jar}"


@pytest.fixture
def app(sh, class_path, installed_python, tmp_path):
    return Application(sh, class_path, installed_python, tmp_path)


def test_an_environment_is_reused_until_its_inputs_change(app):
    local = write_wheel(app.project / "my wheels", "alpha")
    app.requirements.write_text("-r more.txt\n")
    (app.project / "more.txt").write_text(f"./my wheels/{local.name}\n")
    first = app.run()
    assert first["built"]
    assert first["packages"].keys() == {"alpha", "packcall", "jpype1", "numpy", "packaging"}

    app.requirements.write_text("\ufeff# saved on Windows\r\n\r\n-r more.txt\r\n", encoding="utf-8")
    assert app.run(PACKCALL_UV=os.devnull) == {**first, "built": False}

    beta = write_wheel(app.project, "beta")
    write_wheel(local.parent, "alpha", requires=[f"beta @ {beta.as_uri()}"])
    assert app.run()["packages"]["beta"] == "1"

    # As PowerShell's redirection writes it.
    (app.project / "more.txt").write_text(f"./{beta.name}\r\n", encoding="utf-16")
    assert app.run()["packages"].keys() & {"alpha", "beta"} == {"beta"}


@pytest.mark.parametrize("name", ["requirements.txt", "uv.toml"])
def test_a_new_wheel_among_the_links_builds_it_again(app, name):
    write_wheel(app.project / "wheels", "alpha")
    app.requirements.write_text("alpha\n")
    with (app.project / name).open("a") as file:
        file.write('find-links = ["wheels"]' if name == "uv.toml" else "--find-links wheels")
    assert app.run()["packages"]["alpha"] == "1"
    assert not app.run()["built"]
    write_wheel(app.project / "wheels", "alpha", "2")
    assert app.run()["packages"]["alpha"] == "2"
    write_wheel(app.project / "wheels", "beta")
    write_wheel(app.project / "wheels", "alpha", "2", requires=["beta"])
    assert "beta" in app.run(UV_OFFLINE="1")["packages"]
    write_wheel(app.project / "wheels", "zeta")
    for needed in "beta", "zeta":  # of the same size and time
        os.utime(write_wheel(app.project / "wheels", "alpha", "2", requires=[needed]), (1, 1))
        assert needed in app.run()["packages"]


def test_requirements_in_the_applications_jar(app):
    links = write_wheel(app.project, "alpha", "2").parent
    write_wheel(links, "alpha", "1")
    with zipfile.ZipFile(jar := app.project / "app.jar", "w") as archive:
        archive.writestr("py/needs.txt", "\ufeff-r ../base.txt # shared\r\n-c pins.txt\r\n")
        archive.writestr("base.txt", f"--find-links {links.as_uri()}\nalpha\n")
        archive.writestr("py/pins.txt", "alpha<2\nbeta\n")
        archive.writestr("broken.txt", "-r absent.txt\n")
    app.class_path += f"{os.pathsep}{jar}"
    assert app.run("resource:/py/needs.txt")["packages"]["alpha"] == "1"
    assert not app.run("resource:/py/needs.txt", PACKCALL_UV=os.devnull)["built"]
    assert "absent.txt; add it to the jar" in app.fail("resource:/broken.txt")
    assert "there is no such resource" in app.fail("resource:/absent.txt")


def test_a_version_that_cannot_be_found_or_installed_is_explained(app):
    with tempfile.TemporaryDirectory() as empty:
        nowhere = {"UV_PYTHON_INSTALL_MIRROR": Path(empty).as_uri(), "UV_PYTHON_INSTALL_DIR": empty}
        output = app.fail("3.10.3", **nowhere)
    assert "no Python 3.10.3 on PATH, and could not install it" in output
    assert "UV_PYTHON_INSTALL_MIRROR" in output
    assert "give 3.10 or later" in app.fail("3.9")
    assert "give 3.10 or later" in app.fail("3.13t")


def test_jvms_and_threads_that_start_at_once_share_one_build(app):
    started = [app.start(threads=2) for _ in range(3)]
    output = "".join(app.sh.finish(process) for process in started)
    assert output.count(BUILDING) == 1
    assert [report["prefix"] for report in reports(output)] == app.environments() * 6


def test_a_killed_build_is_replaced(app, tmp_path):
    stalling = tmp_path / "uv"
    stalling.write_text(
        '#!/bin/sh\nuv "$@"\necho $$ > "$0.new"\nmv "$0.new" "$0.pid"\nexec sleep 60\n'
    )
    stalling.chmod(0o755)
    with app.start(PACKCALL_UV=stalling) as jvm:
        while not (tmp_path / "uv.pid").exists():
            assert jvm.poll() is None, jvm.stdout.read()
            time.sleep(0.02)
        jvm.kill()
    try:
        (unfinished,) = app.environments()
        report = app.run()
    finally:
        os.kill(int((tmp_path / "uv.pid").read_text()), signal.SIGKILL)
    assert report["prefix"] != unfinished
    assert app.environments() == [report["prefix"]]


def test_a_failed_build_says_why_and_keeps_nothing(app):
    app.requirements.write_text("numpy<1\nnumpy>2\n")
    output = app.fail()
    assert f"PackedException: The Python environment for [{app.requirements}]" in output
    assert "numpy<1" in output
    assert "Correct what uv reports" in output
    assert app.environments() == []


def test_the_name_packcall_never_comes_from_an_index(app):
    index = app.project / "index"
    index.mkdir()
    impostor = write_wheel(index / "packcall", "packcall", "99")
    (impostor.parent / "index.html").write_text(f'<a href="{impostor.name}">{impostor.name}</a>')
    library = write_wheel(app.project, "library", requires=["packcall[nnef]"])
    app.requirements.write_text(f"--extra-index-url {index.as_uri()}\nPackCall\n./{library.name}\n")
    packages = app.run()["packages"]
    assert packages["packcall"] == packcall.__version__
    assert "lark" in packages


def test_requirements_may_bring_packcall_to_an_interpreter_without_it(app, bare_python, wheel):
    classes, jar = app.class_path.split(os.pathsep)
    repackaged = app.project / "repackaged.jar"
    with zipfile.ZipFile(jar) as whole, zipfile.ZipFile(repackaged, "w") as stripped:
        for name in whole.namelist():
            if "python-sources" not in name:
                stripped.writestr(name, whole.read(name))
    app.class_path = f"{classes}{os.pathsep}{repackaged}"
    assert "Add the path of packcall's wheel" in app.fail(PACKCALL_PYTHON=bare_python)
    second = app.project / "packcall.txt"
    second.write_text(f"{wheel}\n")
    report = app.run(app.requirements, second, PACKCALL_PYTHON=bare_python)
    assert report["packages"]["packcall"] == packcall.__version__


@pytest.mark.parametrize("name", ["uv.lock", "pylock.toml", "hashed.txt"])
def test_a_lock_file_decides_the_versions(app, sh, name):
    project = app.project / "pyproject.toml"
    project.write_text(
        '[project]\nname = "app"\nversion = "1"\n'
        f'requires-python = "=={sys.version_info[0]}.{sys.version_info[1]}.*"\n'
        'dependencies = ["jpype1==1.8.1", "packaging==24.2"]\n'
    )
    lock = app.project / name
    if name == "uv.lock":
        sh("uv", "lock", "--python", app.python, cwd=app.project)
    else:
        compile_ = ["uv", "pip", "compile", "--python", app.python, "--generate-hashes"]
        sh(*compile_, project, Path(__file__).parents[2] / "pyproject.toml", "-o", lock)
    if name == "hashed.txt":
        lock.write_text("--require-hashes\n" + lock.read_text())
    packages = app.run(lock)["packages"]
    assert (packages["packaging"], packages["packcall"]) == ("24.2", packcall.__version__)


def test_uv_is_fetched_where_there_is_none(app):
    assert app.run(PATH=os.devnull, JAVA_TOOL_OPTIONS="-Duser.home=/nowhere")["built"]
    assert list(app.cache.glob("uv/*/bin/uv"))


FROM_AN_INDEX = 'name = "packcall"\nversion = "99"\n{}\n'


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"absent.txt": None}, "there is no file"),
        ({"uv.lock": "", "more.txt": ""}, "give it alone"),
        ({"poetry.lock": ""}, "export it as requirements.txt"),
        (
            {"uv.lock": FROM_AN_INDEX.format('source = { registry = "http://127.0.0.1:1" }')},
            "takes packcall from a package index",
        ),
        (
            {"pylock.toml": FROM_AN_INDEX.format('wheels = [{ url = "http://127.0.0.1:1" }]')},
            "takes packcall from a package index",
        ),
    ],
)
def test_unusable_files_are_refused_before_anything_is_built(app, files, message):
    for name, text in files.items():
        if text is not None:
            (app.project / name).write_text(text)
    output = app.fail(*(app.project / name for name in files))
    assert "IllegalArgumentException" in output
    assert message in output
    assert not app.cache.exists()


def test_a_cache_that_cannot_be_written_names_the_setting(app):
    assert "PACKCALL_CACHE names another folder" in app.fail(PACKCALL_CACHE=app.requirements)
