"""Full stacks and heaps, small limits, and the short form of `make soak ARGS=chaos`."""

import os
import re

import pytest

SMALL_HEAP = "-Xmx48m"
in_each_host = pytest.mark.parametrize("host", ["-Dworkers=0", "-Dworkers=1"])


@in_each_host
@pytest.mark.parametrize(
    "scenario", ["noSlotIsLostToAStackOverflow", "pythonSeesAFullHeapAndTheHousekeeperOutlivesIt"]
)
def test_exhaustion(jvm, host, scenario):
    jvm.run(f"Exhaustion.{scenario}", options=[host, SMALL_HEAP])
    jvm.assert_nothing_left()


@pytest.mark.slow
def test_no_descriptor_is_lost_to_a_full_heap(jvm):
    jvm.run("Exhaustion.noDescriptorIsLostToAFullHeap", options=[SMALL_HEAP])


@pytest.mark.slow
@in_each_host
def test_releasing_everything_needs_no_full_collection(jvm, host):
    options = [host, "-Xmx512m", "-XX:MaxDirectMemorySize=4m"]
    jvm.run("Footprint.releasingEverythingNeedsNoFullCollection", options=options)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["-XX:+DisableExplicitGC", "-Dpackcall.collect=false"])
def test_dropped_tensors(jvm, option):
    jvm.run("Footprint.droppedTensorsAreFreedWithNoExplicitCollection", options=[option])


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario", ["aBurstLeavesNothingBehind", "whatWasRemovedOrClosedIsNotReplayed"]
)
def test_footprint(jvm, scenario):
    jvm.run(f"Footprint.{scenario}")


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 2])
def test_chaos(jvm, workers):
    seconds, seed = int(os.getenv("PACKCALL_SECONDS", "8")), os.getenv("PACKCALL_SEED", "1")
    options = [f"-Dworkers={workers}", f"-Dseconds={seconds}", f"-Dseed={seed}", SMALL_HEAP]
    output = jvm.run("Chaos.everyCallEndsWell", options=options, timeout=2 * seconds + 300)
    print(*output.splitlines()[-3:], sep="\n")
    jvm.assert_nothing_left()
    if "PACKCALL_SECONDS" in os.environ:  # only a long run on a quiet machine can tell
        before, after = map(int, re.search(r"a second: (\d+), then (\d+)", output).groups())
        assert after > before / 2


@pytest.mark.slow
def test_replacing_slow_workers_fails_no_call(jvm):
    jvm.run("Chaos.replacingSlowWorkersFailsNoCall", options=["-Dseconds=5"], timeout=200)
