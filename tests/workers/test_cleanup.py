"""However the JVM ends, no worker and no shared memory outlives it."""

import os
import signal
import stat

import pytest


def start_busy(jvm):
    process = jvm.start("Exits.stayBusy")
    assert process.stdout.readline() == "busy\n"
    assert len(jvm.workers()) == 2
    return process


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_to_the_jvm_ends_even_a_worker_that_holds_the_gil(jvm, ending):
    process = start_busy(jvm)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in jvm.files()] == [0o700, 0o700]
    process.send_signal(ending)
    process.wait(timeout=30)
    jvm.assert_nothing_left()


def test_main_may_return_without_closing_and_a_hook_may_still_call(jvm):
    assert jvm.run("Exits.returnWithoutClosing") == "hook got 42\n"
    jvm.assert_nothing_left()


def test_close_runs_the_exit_handlers_of_python(jvm):
    assert jvm.run("Exits.closeWithExitHandler") == "goodbye\nclosed\n"
    jvm.assert_nothing_left()


def test_a_later_pool_sweeps_abandoned_folders_and_no_others(jvm):
    process = start_busy(jvm)
    in_use = set(jvm.files())
    jvm.run("Exits.closeWithExitHandler")
    assert set(jvm.files()) == in_use

    process.send_signal(signal.SIGSTOP)  # or it would replace its workers
    for worker in jvm.workers():
        os.kill(worker, signal.SIGKILL)
    process.kill()
    process.wait(timeout=30)
    assert set(jvm.files()) == in_use
    jvm.run("Exits.closeWithExitHandler")
    jvm.assert_nothing_left()


@pytest.mark.parametrize("size", ["4k", "2m"])
@pytest.mark.slow
def test_a_small_or_full_memory_folder_still_works(jvm, size):
    mount = 'mount -t tmpfs -o "size=$1" tmpfs "$2" && shift 2 && exec "$@"'
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    jvm.run("Tensors.largeOnesCrossBothWays", wrapper=[*private, size, jvm.memory])
    jvm.assert_nothing_left()


@pytest.mark.parametrize(
    "scenario",
    ["Replacement.aWorkerIsRecycledWhenItHasGrown", "Surroundings.aWorkersGroupEndsWithIt"],
)
@pytest.mark.slow
def test_the_forms_for_macos_work_here_too(jvm, scenario):
    """They ask ps and kill, in place of /proc."""
    jvm.run(scenario, options=["-Dscenario.system=Mac OS X"])
    jvm.assert_nothing_left()
