"""Where start_jvm gets its jars: patterns, Maven coordinates and projects; and JDBC with them."""

import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import packcall
from packcall._hosts.class_path import resolve

H2 = "com.h2database:h2:2.3.232"
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>{}</artifactId><version>{}</version>
<dependencies>{}</dependencies></project>"""
NEEDS = """<dependency>
<groupId>shop</groupId><artifactId>{}</artifactId><version>1</version><scope>{}</scope>
</dependency>"""
SETTINGS = """<settings>
<localRepository>{home}/local</localRepository>
<mirrors><mirror><id>m</id><mirrorOf>central</mirrorOf><url>{central}</url></mirror></mirrors>
<profiles><profile><id>p</id><repositories>
  <repository><id>own</id><url>{own}</url></repository>
</repositories></profile></profiles>
<activeProfiles><activeProfile>p</activeProfile></activeProfiles>
</settings>"""
JDBC = """
import sys
from concurrent.futures import ThreadPoolExecutor
import jpype, packcall

def query(**jars):
    import jaydebeapi
    with jaydebeapi.connect("org.h2.Driver", "jdbc:h2:mem:", ["sa", ""], **jars) as connection:
        cursor = connection.cursor()
        cursor.execute("select concat(?, 'a'), 2", ["te"])
        [(text, number)] = cursor.fetchall()
    assert (type(text), text, number) == (str, "tea", 2)

h2, jar = sys.argv[1:]
"""


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PACKCALL_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


def test_patterns(tmp_path, monkeypatch):
    folder = tmp_path / "[not] a pattern"
    for name in ("lib/b.jar", "lib/a.JAR", "lib/notes.txt", "lib/more/c.jar", "none/notes.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("USERPROFILE" if os.name == "nt" else "HOME", str(folder))
    a, b, c = (str(folder / "lib" / name) for name in ("a.JAR", "b.jar", "more/c.jar"))
    assert resolve("lib/*") == [a, b]
    any_case = [a] if os.name == "nt" else []
    assert resolve(folder / "lib/*.jar") == [*any_case, b]
    assert resolve(f"~/lib/**/*.jar{os.pathsep}none/*") == [*any_case, b, c]
    assert resolve([Path(c), "l?b/*/*", "."]) == [c, str(folder)]
    for entry, problem in [
        ("lib/z.jar", "does not exist"),
        ("none/*.jar", "matches nothing"),
        ("absent/*", "matches nothing"),
        ("lib/b.jar/*", "matches nothing"),
    ]:
        with pytest.raises(FileNotFoundError, match=f"{problem}; build it first"):
            packcall.start_jvm([entry])


@pytest.mark.parametrize(
    "text",
    [
        "h2",
        "a:b",
        "a:b:",
        "a:b:1\n",
        "a:b:${env.HOME}",
        "a:b:1</version>",
        "a:b:..",
        "a:b:1:c:d",
        7,
    ],
)
def test_coordinates_are_only_coordinates(text):
    with pytest.raises(ValueError, match="write group:artifact:version"):
        packcall.start_jvm(maven=[text])


def test_what_cannot_be_had_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="a:b:1 and a:b:2 are versions of one artifact"):
        packcall.start_jvm(maven=["a:b:1", "a:b:2"])
    with pytest.raises(ValueError, match="is not a Gradle or Maven project"):
        packcall.start_jvm(project=tmp_path)
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(RuntimeError, match="needs Maven, and mvn is not on PATH; install it"):
        packcall.start_jvm(maven="a:b:[1,2):tests@jar")
    monkeypatch.setenv("PACKCALL_CACHE", os.devnull)
    with pytest.raises(RuntimeError, match="set PACKCALL_CACHE"):
        packcall.start_jvm(maven="a:b:1")


@pytest.fixture
def maven_runs(tmp_path, monkeypatch):
    """A user whose settings name a repository of their own. Gives the number of Maven's runs."""
    filled = Path(resolve(maven=H2)[0]).parents[4]  # it has Maven's plugins by now
    own = tmp_path / "own"
    scopes = {"tax": "runtime", "absent": "test"}
    needs = "".join(NEEDS.format(*pair) for pair in scopes.items())
    for name, version, inner in [("cart", "1", needs), ("tax", "1", ""), ("tax", "2-SNAPSHOT", "")]:
        folder = own / "shop" / name / version
        folder.mkdir(parents=True)
        (folder / f"{name}-{version}.pom").write_text(POM.format(name, version, inner))
        zipfile.ZipFile(folder / f"{name}-{version}.jar", "w").close()
    (tmp_path / ".m2").mkdir()
    settings = SETTINGS.format(home=tmp_path, central=filled.as_uri(), own=own.as_uri())
    (tmp_path / ".m2/settings.xml").write_text(settings)
    counter = tmp_path / "mvn"
    counter.write_text(f'#!/bin/sh\necho >> "$0.runs"\nexec "{shutil.which("mvn")}" "$@"\n')
    counter.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={tmp_path} -XX:TieredStopAtLevel=1")
    return lambda: (tmp_path / "mvn.runs").stat().st_size


@pytest.mark.slow
def test_maven_runs_only_when_it_must(maven_runs, tmp_path):
    jars = [str(tmp_path / f"local/shop/{name}/1/{name}-1.jar") for name in ("cart", "tax")]
    code = "from packcall._hosts.class_path import resolve; print(resolve(maven='shop:cart:1'))"
    with ThreadPoolExecutor(3) as pool:
        outputs = set(pool.map(subprocess.check_output, [[sys.executable, "-c", code]] * 3))
    assert (outputs, maven_runs()) == ({f"{jars}\n".encode()}, 1)
    os.remove(jars[1])
    assert (resolve(maven=["shop:cart:1"]), maven_runs()) == (jars, 2)
    assert os.path.exists(jars[1])

    assert resolve(maven="shop:tax:2-SNAPSHOT")[0].endswith("tax-2-SNAPSHOT.jar")
    (tmp_path / ".m2/settings.xml").write_text("<broken")
    assert resolve(maven=["shop:cart:1"]) == jars
    with pytest.raises(RuntimeError, match=r"(?s)could not fetch shop:tax:2-SN.*<broken"):
        resolve(maven="shop:tax:2-SNAPSHOT")


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps",
    [
        "packcall.start_jvm(maven=[h2], convert_strings=True); query()",
        "import jaydebeapi; packcall.start_jvm(convert_strings=True); query(jars=['gone', jar])",
        # DriverManager looks for drivers only once.
        """
packcall.start_jvm(convert_strings=True)
jpype.java.sql.DriverManager.getDrivers()
packcall.start_jvm(maven=[h2])
ThreadPoolExecutor().submit(query).result()
""",
        """
query(jars=jar)
packcall.start_jvm(convert_strings=True)
assert packcall.Function.convertFunc(jpype.JClass("java.lang.Long").toHexString)(255) == "ff"
try:
    packcall.start_jvm(convert_strings=False)
except RuntimeError as error:
    assert "already runs with convert_strings=True" in str(error)
else:
    sys.exit("it was not refused")
""",
    ],
    ids=["at the start", "given to connect", "given to a second start", "jaydebeapi is first"],
)
def test_jaydebeapi(steps):
    command = [sys.executable, "-c", JDBC + steps, H2, *resolve(maven=H2)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
