"""The jar as a named module."""

import sys
from pathlib import Path

import pytest

SHOP = Path(__file__).parent / "java/modular"
PACKCALL_JAVA = (sys.executable, "-m", "packcall", "java", "-p", "shop", "-m")


def javac(launch, *sources):
    options = ["-Xlint:all", "-Werror", "-p", launch.jar, "-d", "shop"]
    return launch.start(launch.jdk / "bin/javac", *options, SHOP / "module-info.java", *sources)


@pytest.mark.parametrize(("where", "last"), [("here", ["shop"]), ("workers", [])])
def test_a_named_module_can_use_it(launch, where, last):
    javac(launch, SHOP / "shop/Main.java").finish()
    outcome = launch.start(*PACKCALL_JAVA, "shop/shop.Main", where).finish()
    answers = ["Item[name=tea, count=4]", "42", "-1.5"]
    assert outcome.lines == ["org.packcall", *answers, "3 events", *last]


def test_what_a_module_has_not_opened_is_named(launch):
    source = launch.folder / "Closed.java"
    source.write_text("""
        package closed;
        public class Closed {
          record Hidden(int count) {}
          public static void main(String[] args) {
            try {
              org.packcall.TVMValue.from(java.util.Map.of("count", 1)).as(Hidden.class);
            } catch (IllegalArgumentException refusal) {
              System.out.println(refusal);
            }
            org.packcall.Python.builder().resources("closed").start();
          }
        }
    """)
    javac(launch, SHOP / "shop/Main.java", source).finish()
    outcome = launch.start(*PACKCALL_JAVA, "shop/closed.Closed").finish(code=1)
    assert outcome.lines == [
        "java.lang.IllegalArgumentException: as(Hidden): cannot reach the record "
        "closed.Closed$Hidden; open its package to org.packcall"
    ]
    assert "add 'opens closed;'" in outcome.err


@pytest.mark.parametrize(
    "start",
    ["packcall.start_jvm", pytest.param("jvm = packcall.spawn_jvm", marks=pytest.mark.posix)],
)
def test_inherited_members_are_reached_as_java_reaches_them(launch, start):
    sources = list((SHOP / "bank").rglob("*.java"))
    launch.start(launch.jdk / "bin/javac", "-p", launch.jar, "-d", "bank", *sources).finish()
    script = f"""
        import packcall
        jvm = packcall
        {start}(options=["--module-path=bank", "--add-modules=bank"])
        Account, Stream = map(jvm.java_class, ["app.Account", "java.util.stream.Stream"])
        def show(bean: dict): print(bean)
        account, secret = Account(), Account.secret()
        account.tag += 1
        print(account.fee(5), account.limit(5), account.fee(5.0))
        Stream.of(account).forEach(show)
        for attempt in lambda: secret.accept(5), lambda: Stream.of(secret).forEach(show):
            try:
                attempt()
            except Exception as refusal:
                print("open its package" in str(refusal) or refusal)
    """
    lines = launch.python(script).finish().lines
    assert lines == ["cents cents euros", "{'tag': 5, 'id': 9}", "True", "True"]


def test_a_missing_module_does_not_end_python(launch):
    script = """
        import packcall
        try:
            packcall.start_jvm(options=["--add-modules=absent"])
        except RuntimeError as refusal:
            print("Module absent not found" in str(refusal))
    """
    assert launch.python(script).finish().lines == ["True"]


def test_only_the_api_is_exported(launch):
    described = launch.start(launch.jdk / "bin/java", "-p", launch.jar, "-d", "org.packcall")
    lines = described.finish().lines
    assert [line for line in lines if line.startswith(("exports", "opens"))] == [
        "exports org.packcall"
    ]
    friends = {name for line in lines if " to " in line for name in line.split(" to ")[1].split()}
    assert friends == {"org.packcall.arrow", "org.packcall.jackson"}
    source = launch.folder / "Peek.java"
    source.write_text("package shop; class Peek { org.packcall.internal.core.Call call; }")
    assert "does not export it" in javac(launch, source).finish(code=1).err
