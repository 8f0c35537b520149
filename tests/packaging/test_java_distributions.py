"""The published jars, as Gradle and Maven projects consume them."""

import functools
import io
import os
import shutil
import sys
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import packcall
from packcall._hosts.embedded.find_java import find_java

GRADLE = Path(__file__).parents[2] / "tools" / "gradle"
VERSION = packcall.__version__

# packcall-junit is first, as Maven takes the first of two versions that are equally near.
JUNIT_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>app</groupId><artifactId>app</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.packcall</groupId><artifactId>packcall-junit</artifactId>
      <version>{packcall}</version><scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
      <version>{junit}</version><scope>test</scope>
    </dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.4</version></plugin>
  </plugins></build>
</project>
"""


@pytest.fixture(scope="module")
def repository(sh, checkout, dist, tmp_path_factory):
    """A local Maven repository that packcall has been published to."""
    folder = tmp_path_factory.mktemp("repository")
    sh(GRADLE, "publishToMavenLocal", f"-Dmaven.repo.local={folder}", cwd=checkout)
    return folder


def published(repository, artifact, suffix):
    return repository / "org/packcall" / artifact / VERSION / f"{artifact}-{VERSION}{suffix}"


def entries(jar):
    with zipfile.ZipFile(jar) as archive:
        return archive.namelist()


@pytest.mark.parametrize(
    ("artifact", "module", "public_class"),
    [
        ("packcall", "org.packcall", "org/packcall/Python"),
        ("packcall-arrow", "org.packcall.arrow", "org/packcall/arrow/ArrowTables"),
        ("packcall-jackson", "org.packcall.jackson", "org/packcall/jackson/JacksonMapping"),
        ("packcall-junit", "org.packcall.junit", "org/packcall/junit/WithPython"),
    ],
)
def test_jars_have_sources_javadoc_and_module_names(sh, repository, artifact, module, public_class):
    jar = published(repository, artifact, ".jar")
    assert {f"{public_class}.class", "META-INF/LICENSE"} <= set(entries(jar))
    assert f"{public_class}.java" in entries(published(repository, artifact, "-sources.jar"))
    pages = entries(published(repository, artifact, "-javadoc.jar"))
    assert f"{public_class}.html" in [page.removeprefix(f"{module}/") for page in pages]
    assert [page for page in pages if "/internal/" in page] == []
    assert f"{module}@{VERSION} " in sh("jar", "--describe-module", "--file", jar)


def test_the_core_jar_has_no_dependencies(repository):
    assert "<dependency>" not in published(repository, "packcall", ".pom").read_text()


def contents(jar):
    """Each builder writes a manifest and a module descriptor in its own way."""
    own = ("/", "MANIFEST.MF", "module-info.class")
    with zipfile.ZipFile(jar) as archive:
        return {
            e.filename: contents(io.BytesIO(archive.read(e)))
            if e.filename.endswith(".zip")
            else e.CRC
            for e in archive.infolist()
            if not e.filename.endswith(own)
        }


def test_the_wheel_and_gradle_give_the_same_jar(repository, wheel):
    with zipfile.ZipFile(wheel) as archive, archive.open("packcall/packcall.jar") as jar:
        assert contents(jar) == contents(published(repository, "packcall", ".jar"))


def test_the_gradle_example_needs_no_python_package(
    sh, checkout, repository, bare_python, tmp_path
):
    project = shutil.copytree(checkout / "examples" / "gradle", tmp_path / "project")
    output = sh(
        *(GRADLE, "run", f"-Dmaven.repo.local={repository}"),
        cwd=project,
        PACKCALL_PYTHON=bare_python,
        PACKCALL_CACHE=tmp_path / "cache",
    )
    assert "\n1.2 billion\n" in output


def test_the_maven_example_needs_no_compiler_and_no_packcall(sh, checkout, repository, tmp_path):
    project = shutil.copytree(checkout / "examples" / "maven", tmp_path / "project")
    (few := tmp_path / "bin").mkdir()
    for name in ("java", "uv", "dirname", "uname", "ls", "expr", "tr", "readlink", "sh"):
        (few / name).symlink_to(shutil.which(name, path=sh.variables["PATH"]))
    (few / "python3").symlink_to(os.path.realpath(sys.executable))
    variables = {"PATH": few, "CC": None, "CXX": None, "PACKCALL_CACHE": tmp_path / "cache"}
    variables["JAVA_HOME"] = find_java().home
    maven = [shutil.which("mvn"), "--batch-mode", "--quiet", f"-Dmaven.repo.local={repository}"]
    run = [*maven, "-f", project, "compile", "exec:exec"]
    assert "[1.5, 3.5, 7.0]" in sh(*run, cwd=tmp_path, **variables)

    main = project / "src/main/java/example/Main.java"
    version = '.pythonVersion("{}.{}").start()'.format(*sys.version_info)
    main.write_text(main.read_text().replace(".start()", version))
    assert "[1.5, 3.5, 7.0]" in sh(*run, cwd=tmp_path, **variables)
    (note,) = (tmp_path / "cache").glob("pythons/*/path")
    assert os.path.samefile(note.read_text(), sys.executable)

    pom = project / "pom.xml"
    pom.write_text(pom.read_text().replace(">packcall-wheels<", ">packcall<"))
    assert "Depend on packcall-wheels" in sh(*run, cwd=tmp_path, succeeds=False, **variables)


def test_the_embeddings_example_prints_what_its_readme_says(sh, checkout, repository, tmp_path):
    project = shutil.copytree(checkout / "examples" / "embeddings", tmp_path / "project")
    maven = ["mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={repository}"]
    output = sh(*maven, "compile", "exec:exec", cwd=project, PACKCALL_PYTHON=sys.executable)
    assert (project / "README.md").read_text().split("```text\n")[1].split("```")[0] in output


@pytest.mark.parametrize("junit", ["5.11.4", "6.0.1"])
def test_the_manuals_junit_example_runs_on(junit, sh, checkout, repository, tmp_path):
    (tmp_path / "pom.xml").write_text(JUNIT_POM.format(packcall=VERSION, junit=junit))
    example = (checkout / "docs/testing.md").read_text().split("```java junit\n")[1]
    files = {
        "java/ExampleTest.java": example.split("```")[0],
        "python/test_it.py": "def test(): pass",
    }
    for name, text in files.items():
        file = tmp_path / "src/test" / name
        file.parent.mkdir(parents=True)
        file.write_text(text)
    maven = ["mvn", "--batch-mode", f"-Dmaven.repo.local={repository}", "test"]
    quick = "-XX:TieredStopAtLevel=1"
    output = sh(*maven, cwd=tmp_path, PACKCALL_PYTHON=sys.executable, JAVA_TOOL_OPTIONS=quick)
    assert "Tests run: 4, Failures: 0, Errors: 0, Skipped: 0" in output
    report = (tmp_path / "target/surefire-reports/TEST-ExampleTest.xml").read_text()
    assert f"junit-jupiter-api-{junit}.jar" in report


def test_gradle_takes_its_mirror_from_the_maven_settings(sh, repository, tmp_path):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=repository)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as mirror:
        (tmp_path / ".m2").mkdir()
        (tmp_path / ".m2" / "settings.xml").write_text(
            '\ufeff<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0"><mirrors>'
            "<mirror><mirrorOf>*, !central</mirrorOf><url>file:///absent</url></mirror>"
            "<mirror><mirrorOf>external:*</mirrorOf><url>${env.MIRROR}</url></mirror>"
            "</mirrors></settings>",
            encoding="utf-8",
        )
        (tmp_path / "settings.gradle").write_text(
            "dependencyResolutionManagement.repositories.mavenCentral()"
        )
        (tmp_path / "build.gradle").write_text(
            "def wanted = configurations.create('wanted')\n"
            f"dependencies.add('wanted', 'org.packcall:packcall:{VERSION}')\n"
            "tasks.register('fetch', Copy) { from wanted; into 'fetched' }\n"
        )
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        try:
            # Maven Central does not have this jar, so only the mirror can supply it.
            address = f"http://127.0.0.1:{mirror.server_port}"
            sh(GRADLE, f"-Duser.home={tmp_path}", "fetch", cwd=tmp_path, MIRROR=address)
        finally:
            mirror.shutdown()
    jar = published(repository, "packcall", ".jar")
    assert (tmp_path / "fetched" / jar.name).read_bytes() == jar.read_bytes()
