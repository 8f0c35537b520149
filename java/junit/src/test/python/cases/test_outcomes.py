"""Every outcome, some of them failures on purpose, for PytestCasesTest to run."""

import pytest

from packcall import Function

kept = []


@pytest.mark.parametrize("number", [1, 2])
def test_calls_the_hosting_jvm(number):
    assert Function.require("host.twice")(number) == 2 * number


def test_sees_the_test_classes(java, capsys):
    java("System.out.print(org.junit.jupiter.api.Test.class.getSimpleName());")
    assert capsys.readouterr().out == "Test"


def test_fails():
    assert Function.require("host.twice")(2) == 5


def test_skips():
    pytest.skip("not today")


def test_a_subtest_fails_and_one_skips(subtests):
    with subtests.test():
        pytest.fail("the first")
    with subtests.test():
        pytest.skip("the second")


def test_a_subtest_fails_and_the_case_skips(subtests):
    with subtests.test():
        pytest.fail("the first")
    pytest.skip("the rest")


def test_a_subtest_skips(subtests):
    with subtests.test():
        pytest.skip("only this")


def test_leaks():
    kept.append(Function.convertFunc(print))
