"""System.exit in the embedded JVM, whose status would otherwise be that of the run."""

import pytest

TESTS = """
import time
import jpype, packcall, pytest

@pytest.fixture(scope="session")
def resource():
    yield
    open("torn down", "w").close()

def test_fails(resource):
    assert False, "an earlier failure"

def test_exits(jvm):
    print("last words")
    jvm.java.lang.System.exit(0)

def test_a_thread_exits():
    packcall.start_jvm()  # with no fixture
    exit = jpype.JClass("java.lang.System").exit
    thread = jpype.JClass("java.lang.Thread")(lambda: exit(0), "quitter")
    thread.start()
    while str(thread.getState()) != "WAITING":  # for the hooks
        time.sleep(0.001)

def test_teardown_hangs(jvm, request):
    packcall.testing._exit._PATIENCE_SECONDS = 1
    request.addfinalizer(lambda: time.sleep(600))
    jvm.java.lang.Runtime.getRuntime().exit(0)

def test_later():
    pass
"""


def run(project, tests, *arguments):
    project.write("test_it.py", TESTS)
    output = project.pytest(*arguments, *(f"test_it.py::test_{name}" for name in tests.split()))
    assert output.endswith("exit status 1"), output
    return output


def test_the_run_fails_with_all_its_reports(project):
    output = run(project, "fails exits later", "--junitxml=junit.xml")
    assert "System.exit was called in test_it.py::test_exits" in output
    assert "an earlier failure" in output and "last words" in output
    assert "\n2 failed in " in output
    assert 'failures="2"' in (project.folder / "junit.xml").read_text()
    assert (project.folder / "torn down").exists()


def test_another_thread_cannot_leave_the_test_passed(project):
    output = run(project, "a_thread_exits later")
    assert "FAILED test_it.py::test_a_thread_exits" in output
    assert 'thread "quitter"' in output
    assert "\n1 failed in " in output


@pytest.mark.slow
def test_xdist_goes_on_in_a_new_worker(project):
    output = run(project, "exits a_thread_exits later", "-n", "1")
    assert "System.exit was called in test_it.py::test_exits" in output
    assert "System.exit was called in test_it.py::test_a_thread_exits" in output
    assert "PASSED test_it.py::test_later" in output and " 1 passed in " in output


@pytest.mark.slow
def test_a_stuck_teardown_changes_nothing(project):
    assert "was called in test_it.py::test_teardown_hangs" in run(project, "teardown_hangs")
