"""JaCoCo and Java's logging libraries, as Maven Central has them."""

import subprocess
from xml.etree import ElementTree

import pytest

from packcall._hosts.embedded.find_java import find_java

pytestmark = pytest.mark.slow

SHOP = """
public class Shop {
  public static int first() { return 1; }
  public static int second() { return 2; }
  public static int never() { return 3; }
}
"""
LOGS = '''
import logging
import pytest

@pytest.mark.parametrize(
    "factory", ["org.slf4j.LoggerFactory", "org.apache.logging.log4j.LogManager"]
)
def test_logs(java, caplog, factory):
    log = java("""a -> {
        var log = FACTORY.getLogger("shop.cart");
        log.trace("detail");
        log.error("{}% off", 10, new Error("cause"));
        return log.isTraceEnabled();
    }""".replace("FACTORY", factory))
    for logger in (None, "shop"):
        with caplog.at_level(5, logger=logger):
            assert log()
        assert not log()
    loud = ("shop.cart", logging.ERROR, "10% off")
    assert caplog.record_tuples == [("shop.cart", 5, "detail"), loud, loud] * 2
    assert "java.lang.Error: cause" in caplog.text

def test_reconfigures_as_spring_boot_does(jvm):
    jvm.org.slf4j.LoggerFactory.getILoggerFactory().reset()
    jvm.org.slf4j.bridge.SLF4JBridgeHandler.install()

def test_a_bridged_record_comes_once(jvm, caplog):
    jvm.java.util.logging.Logger.getLogger("shop").warning("once")
    assert caplog.messages == ["once"]
'''


def test_logback_and_log4j_reach_caplog(project):
    project.write("test_it.py", LOGS)
    project.write(
        "pytest.ini",
        """
        [pytest]
        packcall_maven = ch.qos.logback:logback-classic:1.5.18 org.slf4j:jul-to-slf4j:2.0.17
            org.apache.logging.log4j:log4j-core:2.24.3
        """,
    )
    output = project.pytest()
    assert "\n4 passed in " in output, output


def test_coverage_of_every_worker_and_only_this_run(project):
    source = project.write("src/main/java/Shop.java", SHOP)
    javac = [find_java().home / "bin/javac", "-d", project.folder / "target/classes", source]
    subprocess.run(javac, check=True, timeout=120)
    for name in ("first", "second"):
        project.write(f"test_{name}.py", f"def test_it(jvm): jvm('Shop').{name}()")
    flags = ["--packcall-classpath=target/classes", "--packcall-jacoco=my reports"]

    def covered(*arguments):
        output = project.pytest(*flags, *arguments)
        assert output.endswith("exit status 0"), output
        lines = ElementTree.parse(project.folder / "my reports/jacoco.xml").iter("line")
        found = [int(line.get("nr")) for line in lines if line.get("ci") != "0"]
        assert f"Java coverage: {len(found)} of 4 lines; see " in output
        return found

    assert covered("-n", "2", "--dist=loadfile") == [2, 3]
    assert covered("test_second.py") == [3]
    page = project.folder / "my reports/jacoco-html/default/Shop.java.html"
    assert "return 3;" in page.read_text()
