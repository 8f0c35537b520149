"""Where the JVM's class path and options come from, and what a wrong one says."""

import os
import subprocess
from pathlib import Path

import pytest

from packcall._hosts.embedded.find_java import find_java

GRADLE = Path(__file__).parents[2] / "tools/gradle"

GREETER = """
package app;
public class Greeter {
  public static String greet() { return org.opentest4j.TestAbortedException.class.getSimpleName(); }
}
"""
USES_GREETER = """
import pytest

@pytest.mark.parametrize("again", range(4))
def test_it(jvm, java, again):
    assert jvm.app.Greeter.greet() == java("app.Greeter.greet()") == "TestAbortedException"
"""
POM = """
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>app</groupId><artifactId>app</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>org.opentest4j</groupId><artifactId>opentest4j</artifactId><version>1.3.0</version>
  </dependency></dependencies>
</project>
"""


def test_settings_and_flags(project):
    tools = find_java().home / "bin"
    for name in ("InFolder", "InJar", "FromFlag"):
        project.write(f"{name}/{name}.java", f"public class {name} {{}}")
    subprocess.run([tools / "javac", *project.folder.rglob("*.java")], check=True, timeout=120)
    (project.folder / "my libs").mkdir()
    jar = [tools / "jar", "cf", "my libs/A.JAR", "-C", "InJar", "InJar.class"]
    subprocess.run(jar, cwd=project.folder, check=True, timeout=120)
    project.write(
        "pyproject.toml",
        """
        [tool.pytest.ini_options]
        packcall_classpath = ["InFolder", "my libs/*"]
        packcall_jvm_options = ["-Done=two words", "-Dtwo=setting", "-da:InJar"]
        """,
    )
    project.write(
        "tests/test_it.py",
        """
        def test_it(java):
            assert java("List.of(new InFolder(), new InJar(), new FromFlag()).size()") == 3
            assert java('System.getProperty("one") + System.getProperty("two")') == "two wordsflag"
            assert java("InFolder.class.desiredAssertionStatus()")
            assert not java("InJar.class.desiredAssertionStatus()")
        """,
    )
    flags = ["--packcall-classpath=../FromFlag", "--packcall-jvm-option=-Dtwo=flag"]
    assert "\n1 passed in " in project.pytest(*flags, folder="tests")


@pytest.mark.slow
def test_a_gradle_project_is_built_once_for_all_workers(project):
    project.write("test_it.py", USES_GREETER)
    project.write("service/settings.gradle", "include 'app'")
    project.write("service/app/src/main/java/app/Greeter.java", GREETER)
    project.write(
        "service/app/build.gradle",
        """
        plugins { id 'java' }
        repositories { mavenCentral() }
        dependencies { implementation 'org.opentest4j:opentest4j:1.3.0' }
        """,
    )
    project.write("service/gradlew", f'echo run >> runs\nexec "{GRADLE}" "$@"\n')
    assert "\n4 passed in " in project.pytest("-n", "2", "--packcall-project=service")
    assert (project.folder / "service/runs").read_text() == "run\n"


@pytest.mark.slow
def test_a_maven_project_and_its_compile_errors(project):
    project.write("test_it.py", USES_GREETER)
    project.write("pytest.ini", "[pytest]\npackcall_project = pom.xml")
    project.write("pom.xml", POM)
    project.write("src/main/java/app/Greeter.java", GREETER.replace("return", "retrun"))
    output = project.pytest("-x")
    assert "mvn could not build" in output
    assert "Greeter.java:[3," in output
    project.write("src/main/java/app/Greeter.java", GREETER)
    assert "\n4 passed in " in project.pytest()


@pytest.mark.parametrize(
    ("flag", "environment", "message"),
    [
        ("--packcall-classpath=build/x.jar", {}, "'build/x.jar' in --packcall-classpath matches"),
        ("--packcall-classpath=empty/*", {}, "build it first"),
        ("--packcall-jvm-option=Xmx1g", {}, "does not start with '-'"),
        ("--packcall-jvm-option=-Xwrong", {}, "did not start with the options ['-ea', '-Xwrong']"),
        ("--packcall-project=absent", {}, "absent does not exist"),
        ("--packcall-project=empty", {}, "is not a Gradle or Maven project"),
        ("--packcall-project=.", {"PATH": os.devnull}, "has no mvnw, and mvn is not on PATH"),
        ("-x", {"JAVA_HOME": os.devnull}, "Install a JDK"),
    ],
)
def test_bad_settings_say_what_to_do(project, flag, environment, message):
    project.write("test_it.py", "def test_java(jvm): pass\ndef test_plain(): pass")
    project.write("pom.xml", POM)
    (project.folder / "empty").mkdir()
    output = project.pytest(flag, "--maxfail=2", environment=environment)
    assert message in output
    assert "\n1 passed, 1 error in " in output


def test_a_java_without_a_compiler(project):
    project.write("test_it.py", "def test_jvm(jvm): pass\ndef test_java(java): pass")
    modules = "--limit-modules=java.se,jdk.unsupported,jdk.zipfs"
    output = project.pytest(f"--packcall-jvm-option={modules}")
    assert "the java fixture needs a compiler" in output
    assert "\n1 passed, 1 error in " in output
