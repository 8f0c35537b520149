"""What the plugin says about tests that fail or leak."""

import re

import pytest

FAILING = '''
import pytest
from packcall import Function

kept = []

def test_compile_error(java):
    java("""
        int count = 1;
        return "😀" + cuont;
    """)

def test_one_line_compile_error(java):
    java("a -> a.size()")

def innermost():
    raise KeyError("deep")

def relay(java):
    return java("""
        a -> a[0].asFunction().call(a[1], a[2])
    """)

def test_python_error(java):
    inner = java("a -> a[0].asFunction().call()")
    def middle(function, argument):
        return function(argument)
    relay(java)(middle, inner, innermost)

def test_java_error(java):
    inner = java('a -> { throw new IllegalStateException("deep"); }')
    def middle(function, argument):
        return function(argument)
    relay(java)(middle, inner, None)

def test_python_only(jvm):
    innermost()

def test_python_leak():
    kept.append(Function.convertFunc(print))

def test_java_leak(java):
    kept.append(java("""
        var held = new ArrayDeque<Object>();
        held.add(Function.convertFunc(a -> null));
        return held;
    """))

def test_swaps_one_leak_for_another():
    kept[0].release()
    kept.append(Function.convertFunc(len))

@pytest.mark.allow_leaks
def test_allowed():
    kept.append(Function.convertFunc(print))

@pytest.fixture
def tidy():
    handles = []
    yield handles
    handles[0].release()

def test_released_by_a_fixture(tidy):
    tidy.append(Function.convertFunc(print))

def test_uncaught(java, jvm):
    java("""
        Thread thread = new Thread(() -> { throw new IllegalStateException("lost"); }, "courier");
        thread.start();
        thread.join();
    """)
    thread = jvm.java.lang.Thread(innermost)
    thread.start()
    thread.join()

def test_fails_while_holding():
    with_no_release = Function.convertFunc(print)
    assert with_no_release is None
'''


@pytest.fixture(scope="module")
def output(shared_project):
    shared_project.write("test_it.py", FAILING)
    return shared_project.pytest("-n", "1")  # through xdist, which must carry every section


def section(output, title):
    return re.search(rf"_ {title} _+\n(.*?)\n(___|===)", output, re.DOTALL)[1]


def line_of(text):
    return FAILING.lstrip("\n").partition(text)[0].count("\n") + 1


def frames(output, test):
    listing = section(output, test).partition("Java and Python frames, outermost first")[2]
    found = re.findall(r"^(Java|Python) +\S+ \(.*?([\w.]+):(\d+)\)$", listing, re.MULTILINE)
    return [(language, file, int(line)) for language, file, line in found]


def at(language, text):
    return language, "test_it.py", line_of(text)


def test_javacs_message_is_at_the_tests_line(output):
    report = section(output, "test_compile_error")
    assert f"test_it.py:{line_of('cuont')}: error: cannot find symbol" in report
    assert re.search(r'E( +)return "😀" \+ cuont;\nE\1 {13}\^', report)
    assert "_snippets.py" not in report
    report = section(output, "test_one_line_compile_error")
    assert f"test_it.py:{line_of('a.size()')}: error: cannot find symbol" in report
    assert re.search(r"E( +)a -> a.size\(\)\nE\1 {6}\^", report)


def test_a_python_error_shows_the_java_frames_between(output):
    assert frames(output, "test_python_error") == [
        at("Python", "relay(java)(middle, inner, innermost)"),
        at("Java", "call(a[1], a[2])"),
        at("Python", "return function(argument)"),
        at("Java", "asFunction().call()"),
        at("Python", "raise KeyError"),
    ]


def test_a_java_error_shows_the_python_frames_between(output):
    last = line_of("relay(java)(middle, inner, None)")
    assert frames(output, "test_java_error") == [
        ("Python", "test_it.py", last),
        at("Java", "call(a[1], a[2])"),
        ("Python", "test_it.py", last - 1),
        at("Java", "throw new"),
    ]


def test_a_plain_failure_gets_no_extra_section(output):
    assert "Java and Python frames" not in section(output, "test_python_only")


def test_an_uncaught_exception_in_a_java_thread_is_a_warning(output):
    warning = output.partition("= warnings summary =")[2].partition("test_it.py::test_uncaught")[2]
    assert "PytestUnhandledThreadExceptionWarning: Exception in thread courier" in warning
    assert "java.lang.IllegalStateException: lost" in warning
    assert f'test_it.py", line {line_of("new Thread")}' in warning
    assert "KeyError: 'deep'" in warning


def test_only_the_tests_that_leak_are_blamed(output):
    assert re.findall(r"^ERROR test_it.py::(\w+)", output, re.MULTILINE) == [
        "test_python_leak",
        "test_java_leak",
        "test_swaps_one_leak_for_another",
    ]
    report = section(output, "ERROR at teardown of test_python_leak")
    assert "left 1 handle(s) unreleased" in report
    assert f'test_it.py", line {line_of("kept.append")}' in report
    report = section(output, "ERROR at teardown of test_java_leak")
    assert report.endswith(f"made at\n\tat Snippet.invoke(test_it.py:{line_of('held.add')})")


def test_the_leak_check_can_be_turned_off(shared_project, output):
    assert "\n1 passed, " in shared_project.pytest(
        "-k", "test_python_leak", "-o", "packcall_leak_check=false"
    )
