"""packcall-junit in Maven projects that have chosen a JUnit of their own."""

import sys
from pathlib import Path

import pytest

import packcall

GRADLE = Path(__file__).parents[2] / "tools" / "gradle"

# packcall-junit is first, as Maven takes the first of two versions that are equally near.
POM = """<project>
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
def repository(sh, checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    tasks = [f":{name}:publishToMavenLocal" for name in ("packcall", "packcall-junit")]
    sh(GRADLE, *tasks, f"-Dmaven.repo.local={folder}", cwd=checkout)
    return folder


@pytest.mark.parametrize("junit", ["5.11.4", "6.0.1"])
def test_the_manuals_example_runs_on(junit, sh, checkout, repository, tmp_path):
    (tmp_path / "pom.xml").write_text(POM.format(packcall=packcall.__version__, junit=junit))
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
