"""Every test runs under packcall's own plugin, and is in the quick suite unless it is slow."""

import pytest

# Whatever uses one of these is slow: each needs a tool, a package or a download that `make test`
# does not set up.
SLOW_FIXTURES = {"german", "minilm_path", "newest_jdk", "oracle", "public_models", "sh", "tokenize"}


def pytest_addoption(pluginmanager):
    # An installed package loads it by its entry point; a bare checkout does not.
    if not any(map(pluginmanager.has_plugin, ("packcall", "packcall.testing.plugin"))):
        pluginmanager.import_plugin("packcall.testing.plugin")


def pytest_ignore_collect(collection_path, config):
    """The quick suite does not import a module that is slow as a whole: it may import torch."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return b"\npytestmark = pytest.mark.slow\n" in collection_path.read_bytes() or None
    return None


def pytest_itemcollected(item):
    if SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker("slow")


def refuse_skip(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"only a test that is marked slow may skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if item.get_closest_marker("slow") else refuse_skip(report)
