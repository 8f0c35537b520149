"""Every test runs under packcall's own plugin: registry isolation and the leak check."""


def pytest_addoption(pluginmanager):
    # An installed package loads it by its entry point; a bare checkout does not.
    if not any(map(pluginmanager.has_plugin, ("packcall", "packcall.testing.plugin"))):
        pluginmanager.import_plugin("packcall.testing.plugin")
