"""The scenarios are in java/Threading.java and java/Memory.java."""

import os
import sysconfig

import pytest

LOCKS = [
    "handleOutlivesItsThread",
    "threadStateIsFreed",
    "gilIsDroppedWhileJavaRuns",
    "monitorsAndTheCollector",
    "classInitialisation",
]
STACKS = ["runawayRecursion", "recursionThroughC", "linearAlgebraOnASmallStack"]


def passed(names):
    return [f"ok {name}" for name in names]


@pytest.mark.everywhere
def test_locks_and_stacks(launch, host):
    done = launch.program(host, "Threading", *LOCKS, *STACKS).finish()
    assert done.lines == passed(LOCKS + STACKS)
    assert done.err.count("OpenBLAS is held to one thread") == 1


@pytest.mark.everywhere
@pytest.mark.parametrize("workers", [0, 1])
def test_a_crowd_of_threads(launch, workers):
    done = launch.java("Crowd", workers, os.getenv("PACKCALL_TEST_SECONDS", "2")).finish()
    assert done.lines == ["false" if sysconfig.get_config_var("Py_GIL_DISABLED") else "true"]


def test_roomy_stacks_leave_openblas_alone(launch, host):
    script = """
        import os, numpy as np
        print(np.linalg.solve(2 * np.eye(100), np.ones(100))[0], os.getenv("OPENBLAS_NUM_THREADS"))
    """
    done = launch.script(host, script, options=["-Xss8m"], OPENBLAS_NUM_THREADS=None).finish()
    assert done.lines == ["0.5 None"] and "OpenBLAS" not in done.err


def test_solve_after_jpype_started_a_default_jvm(launch):
    script = """
        import jpype, numpy as np, packcall
        jpype.startJVM()
        packcall.start_jvm()
        print(np.linalg.solve(2 * np.eye(600), np.ones(600))[0])
    """
    assert launch.python(script).finish().lines == ["0.5"]


def test_virtual_threads_keep_their_carriers(launch, host, newest_jdk):
    launch.jdk = newest_jdk
    name, options = (
        "virtualThreadsKeepTheirCarriers",
        ["-Djdk.virtualThreadScheduler.parallelism=2"],
    )
    assert launch.program(host, "Threading", name, options=options).finish().lines == passed([name])


def test_a_generator_keeps_its_thread_for_a_virtual_reader(launch, host, newest_jdk):
    launch.jdk = newest_jdk
    name = "aGeneratorKeepsItsThreadForAVirtualReader"
    assert launch.program(host, "Threading", name).finish().lines == passed([name])


@pytest.mark.parametrize("name", ["aDeadlineSparesJPypesStart", "otherCallsStopWhileJPypeStarts"])
def test_a_deadline_spares_jpypes_start(launch, name):
    assert launch.program("java", "Threading", name).finish().lines == passed([name])


def test_a_closed_arena_is_refused(launch, newest_jdk):
    launch.jdk = newest_jdk
    name = "aClosedArenaIsRefused"
    assert launch.program("java", "Arenas", name).finish().lines == passed([name])


@pytest.mark.slow
def test_memory_stays_bounded_and_cycles_are_freed(launch, host):
    names = [
        "cycleThroughBothHeaps",
        "droppedPythonTensors",
        "droppedJavaTensors",
        "droppedClosures",
    ]
    done = launch.program(host, "Memory", *names, options=["-Xms2g", "-Xmx4g"]).finish()
    assert done.lines == passed(names)
