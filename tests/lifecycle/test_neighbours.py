"""Several applications, or several `Python` objects of one, in the same interpreter."""

import pytest

PRELUDE = """
import itertools, logging, pathlib, sys, warnings
import jpype, packcall

Python = jpype.JClass("org.packcall.Python")
ORDERS = list(itertools.permutations(range(3)))
"""


@pytest.fixture
def run(launch):
    def run(code):
        return launch.script("python", PRELUDE + code).finish()

    return run


@pytest.mark.extras
def test_each_copy_of_the_jar_keeps_its_own_models_and_names(launch):
    # Identity hash codes may collide, and here they all do.
    options = ["-XX:+UnlockExperimentalVMOptions", "-XX:hashCode=2"]
    done = launch.java(
        "Neighbours", launch.jar, launch.classes, class_path=[launch.classes], options=options
    )
    assert done.finish().lines == ["[[a0], [a0], 0] [[a1], [a1], 1]", "[[b1], [b1], 1]"]


def test_routing_ends_with_the_last_view_in_any_order(run):
    done = run("""
def state():
    root = logging.getLogger()
    return sys.stdout, sys.stderr, root.level, root.handlers[:], warnings.showwarning

for captured, order in zip(itertools.cycle([False, True]), ORDERS):
    logging.captureWarnings(captured)
    before = state()
    views = [Python.builder().routeOutput().routeLogging().start() for _ in order]
    kept = sys.stdout
    for index in order:
        print("routed")
        assert logging.getLogger().level == logging.INFO
        views[index].close()
    assert state() == before, (order, state())
    print("plain", file=kept)
""")
    assert done.lines == ["plain"] * 6
    assert done.err.count("INFO: routed") == 18


def test_the_log_level_is_the_lowest_that_an_open_view_wants(run):
    run("""
java_logger = jpype.JClass("java.util.logging.Logger").getLogger("python")
views = []
for level in ("FINE", "SEVERE"):
    java_logger.setLevel(jpype.JClass("java.util.logging.Level").parse(level))
    views.append(Python.builder().routeLogging().start())
for view, level in zip(views, (logging.DEBUG, logging.ERROR)):
    assert logging.getLogger().level == level
    view.close()
""")


def test_each_view_takes_its_own_entry_off_the_path(run):
    run("""
before = sys.path[:]
folders = [pathlib.Path(name).absolute() for name in ("a", "b", "a")]
for order in ORDERS:
    views = {}
    for index, folder in enumerate(folders):
        folder.mkdir(exist_ok=True)
        views[index] = Python.builder().path(folder).start()
    for index in order:
        views.pop(index).close()
        assert sys.path == [str(folders[each]) for each in reversed(views)] + before, order
""")


RESOURCES = """
def start(name, **files):
    for file, text in files.items():
        pathlib.Path(name, "python").mkdir(parents=True, exist_ok=True)
        pathlib.Path(name, "python", file + ".py").write_text(text)
    url = jpype.JClass("java.net.URL")(pathlib.Path(name).absolute().as_uri() + "/")
    loader = jpype.JClass("java.net.URLClassLoader")([url])
    jpype.JClass("java.lang.Thread").currentThread().setContextClassLoader(loader)
    return Python.builder().resources("python").start()
"""


def test_applications_are_not_given_each_other_s_module(run):
    done = run(f"""{RESOURCES}
def attempt(action):
    try:
        action()
    except Exception as error:
        print("rename" in str(error) and "two applications" in str(error))

first = start("first", same="X = 1", early="X = 1", late="X = 1")
import same, early
attempt(lambda: start("second", early="X = 2"))
third = start("third", same="X = 1", late="X = 3")
attempt(lambda: __import__("late"))
first.close()
print(__import__("late").X)
""")
    assert done.lines == ["True", "True", "3"]


def test_closing_forgets_only_the_application_s_own_modules(run):
    run(f"""{RESOURCES}
import importlib.util
first = start("first", shared="X = 1")
assert importlib.util.find_spec("shared")
other = sys.modules["shared"] = type(sys)("shared")
first.close()
assert sys.modules["shared"] is other
""")


def test_a_test_s_clean_up_does_not_bring_back_the_names_of_a_closed_view(run):
    run("""
from packcall.testing._isolation import SavedRegistry

view = Python.start()
view.exec_("import packcall; packcall.Function.register('app.size', len)")
saved = SavedRegistry()
view.close()
saved.restore()
assert packcall.Function.get("app.size") is None
""")
