"""Applications that a server loads, with Python code in their jars."""

import zipfile
from pathlib import Path

import pytest

APP = """
package shop;

import org.packcall.Function;
import org.packcall.Python;

public final class App implements Runnable, AutoCloseable {
  public static final String NAME = "%s";
  private final Python py = Python.builder().resources("python").start();
  private final Function greet = py.function("MODULE", "greet");

  public String name() { return NAME; }

  public void run() {
    try (Function callback = Function.convertFunc(a -> NAME)) {
      System.out.println(greet.call(this, callback).asString());
    }
  }

  public void close() { py.close(); }
}
"""

PACKAGE = """
import importlib.resources, threading, jpype
from .words import WORD

BY_NAME = str(jpype.JClass("shop.App").NAME)

def greet(app, callback):
    data = importlib.resources.files(__name__).joinpath("data.txt").read_text()
    answers = []
    thread = threading.Thread(target=lambda: answers.append(callback()))
    thread.start()
    thread.join()
    return " ".join([WORD, data, BY_NAME, str(app.name()), *answers])
"""


@pytest.fixture(scope="module")
def application(compile_java, tmp_path_factory):
    built = {}

    def build(name, module):
        if (name, module) not in built:
            folder = tmp_path_factory.mktemp("application")
            (folder / "App.java").write_text(APP.replace("MODULE", module) % name)
            classes = compile_java(folder / "App.java")
            built[name, module] = folder / "app.jar"
            with zipfile.ZipFile(built[name, module], "w") as jar:
                jar.write(classes / "shop/App.class", "shop/App.class")
                jar.writestr(f"python/{module}/__init__.py", PACKAGE)
                jar.writestr(f"python/{module}/words.py", f"\ufeffWORD = {name!r}\r\n")
                jar.writestr(f"python/{module}/data.txt", name)
        return built[name, module]

    return build


def answers(*names):
    return [" ".join([name] * 5) for name in names]


def test_a_child_loader_below_the_shared_jar(launch, host, application):
    jars = application("one", "greeter"), application("two", "greeter")
    assert launch.program(host, "Deploy", "child", launch.jar, *jars).finish().lines == answers(
        "one", "two"
    )


@pytest.mark.parametrize("layout", ["redeploy", "isolated"])
def test_redeploying_with_its_own_jar_runs_the_new_code(launch, application, layout):
    jars = application("one", "greeter"), application("two", "greeter")
    done = launch.java("Deploy", layout, launch.jar, *jars, class_path=[launch.classes]).finish()
    assert done.lines == answers("one", "two")


@pytest.mark.everywhere
@pytest.mark.slow
def test_undeployed_applications_are_unloaded(launch, compile_java):
    classes = compile_java(Path(__file__).with_name("java") / "undeployed/Shop.java")
    done = launch.java("Undeploy", launch.jar, classes).finish()
    assert done.lines == [
        *(f"{layout} 6 total" for layout in ("shared", "own jar", "own jar", "workers")),
        "closed 1",
        "unloaded 4",
        "own jar 6 total",
        "the Java application that this came from has been unloaded; get it again",
        "freed [True, True]",
    ]


@pytest.mark.everywhere
def test_siblings_each_with_the_jar(launch, application):
    jars = application("one", "greeter"), application("other", "other_greeter")
    done = launch.java("Deploy", "siblings", launch.jar, *jars, class_path=[launch.classes])
    assert done.finish().lines == answers("one", "other", "one", "other")
