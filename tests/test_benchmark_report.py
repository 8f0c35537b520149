"""The benchmark report: verdicts, merging and rendering, on made-up samples. Nothing is timed."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "benchmarks"))

from harness import chart, install, measure, results, subjects, suites, tables  # noqa: E402
from harness.results import Row, Target, Verdict  # noqa: E402
from harness.rows import PLANS  # noqa: E402

sys.path.pop(0)

PAGE = (ROOT / "benchmarks" / "results.md").read_text(encoding="utf-8")
ROW = Row(
    id="add",
    work="Two longs",
    unit="ns",
    samples={
        "slow": [9000, 9000, 9000],
        "fast": [900, 1000, 50_000],
        "packcall": [150, 200, 210],
        "floor": [125],
    },
    not_run={"absent": "pip could not install it"},
    charted=True,
    group="add",
    run={"date": "2000-01-01", "hardware": "an abacus", "software": "beads 1.0"},
)


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        (Target(("slow", "fast", "absent"), faster=5), Verdict(5, True, "fast")),
        (Target(("slow", "fast"), faster=5.1), Verdict(5, False, "fast")),
        (Target(("floor",), within=1.7), Verdict(1.6, True, "floor")),
        (Target(("floor",), within=1.5), Verdict(1.6, False, "floor")),
        (Target(under=200), Verdict(200, True)),
        (Target(under=199), Verdict(200, False)),
        (Target(("fast",), faster=1, subject="slow"), Verdict(1 / 9, False, "fast")),
        (Target(("absent",), faster=1), None),
        (Target(("fast",), faster=1, subject="absent"), None),
    ],
)
def test_a_target_compares_medians_with_the_fastest_rival(target, verdict):
    assert ROW.judge(target) == verdict


def test_the_page_shows_outcomes_spread_absent_peers_and_hardware():
    targets = (
        Target(("slow", "fast"), faster=5),
        Target(("floor",), within=1.5),
        Target(("absent",), faster=2),
    )
    lines = tables.render([replace(ROW, targets=targets)]).splitlines()
    assert {
        "Measured 2000-01-01 on an abacus, with beads 1.0.",
        "| Two longs | 5x as fast as the fastest of 2 (fast) | 5.00x | met |",
        "|  | at most 1.5x the cost of floor | 1.60x | **missed** |",
        "|  | 2x as fast as absent |  | not measured |",
        "| packcall | 200 ns | 175 ns to 205 ns | 3 |  |",
        "| absent | not run |  |  | pip could not install it |",
    } <= set(lines)


def test_a_near_miss_does_not_print_as_the_bound():
    samples = {"packcall": [1000.0], "peer": [4999.0], "floor": [999.9]}
    targets = (Target(("peer",), faster=5), Target(("floor",), within=1))
    table = tables.targets([replace(ROW, samples=samples, targets=targets)])
    assert re.findall(r"([\d.]+x) \| \*\*missed", table) == ["4.99x", "1.01x"]


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (999.7, "ns", "1 µs"),
        (1234, "ns", "1.23 µs"),
        (0.05, "ms", "50 µs"),
        (4321, "s", "4,320 s"),
        (0, "ms", "0 ms"),
        (0.0123, "B", "0.0123 B"),
    ],
)
def test_quantities_have_three_digits_and_a_fitting_unit(value, unit, text):
    assert tables.quantity(value, unit) == text


def test_merging_replaces_whole_groups_and_keeps_the_order():
    other = replace(ROW, id="string", group="string")
    renamed = replace(ROW, id="add-old")
    retired = replace(ROW, id="gone", group="gone")
    fresh = replace(ROW, samples={"packcall": [1.0]})
    merged = results.merge([ROW, renamed, other, retired], [fresh], ["add", "string"])
    assert merged == [fresh, other]


def test_rows_from_different_runs_each_name_theirs():
    later = replace(ROW, id="string", run={**ROW.run, "hardware": "a slide rule"})
    text = tables.render([ROW, later])
    assert "an abacus, with beads 1.0: `add`." in text
    assert "a slide rule, with beads 1.0: `string`." in text


def test_saved_results_read_back_the_same(tmp_path):
    rows = [replace(ROW, targets=(Target(("fast",), faster=2), Target(under=3)))]
    results.save(rows, tmp_path / "results.json")
    assert results.load(tmp_path / "results.json") == rows


def test_the_chart_puts_cheaper_contenders_further_left():
    svg = ElementTree.fromstring(chart.render([ROW, replace(ROW, charted=False)]))
    floor, ours, fast, slow = (float(dot.get("cx")) for dot in svg.iterfind(".//{*}circle"))
    assert floor < ours < fast < slow
    assert {"packcall", "200 ns", "9 µs"} <= {text.text for text in svg.iterfind(".//{*}text")}


def test_names_stay_text():
    row = replace(ROW, samples={"a|b <c> & d": [1.0]})
    assert r"| a\|b \<c> & d |" in tables.figures(row)
    assert "a|b <c> & d" in ElementTree.fromstring(chart.render([row])).itertext()


def test_the_published_page_and_chart_show_the_saved_results():
    rows = results.load(ROOT / "benchmarks" / "results.json")
    assert tables.render(rows) == PAGE
    assert chart.render(rows) == (ROOT / "docs" / "benchmarks.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: plan.id)
def test_every_target_names_contenders_of_its_row(plan):
    names = {entry.name for entry in plan.entries}
    assert len(names) == len(plan.entries)
    assert plan.targets or plan.task in ("p50", "p99")
    for target in plan.targets:
        assert target.subject in names
        assert target.under is not None or names & set(target.against)


def test_a_peer_that_cannot_be_installed_is_listed_as_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "BUILD", tmp_path)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    row = measure.measure(PLANS[0], ["py4j"], quick=True)
    assert row.samples == {}
    assert row.not_run == {"Py4J": f"pip could not install py4j=={subjects.VERSIONS['Py4J']}"}


def _suite(folder, output, status=0):
    script = folder / "suite.py"
    script.write_text(f"print({output!r})\nraise SystemExit({status})\n")
    return script


EXAMPLE = re.search(r"```json\n(.*)\n```", (ROOT / "benchmarks/README.md").read_text("utf-8"))[1]


def test_the_documented_suite_row_is_read(tmp_path):
    [row] = suites.run(_suite(tmp_path, f"\n{EXAMPLE}\r\n"), quick=True)
    assert row.judge(row.targets[0]) == Verdict(2.5, True, "other")


def _example_with(**changes):
    return json.dumps(json.loads(EXAMPLE) | changes)


@pytest.mark.parametrize(
    ("output", "status", "message"),
    [
        (EXAMPLE, 3, "status 3"),
        ("", 0, "no row"),
        ("loading...", 0, "belongs on stderr"),
        (_example_with(unit="rows/s"), 0, "the unit 'rows/s'"),
        (_example_with(samples={"packcall": []}), 0, "packcall needs samples"),
        (_example_with(samples={"packcall": [float("nan")]}), 0, "packcall needs samples"),
        (_example_with(targets=[{"faster": 2}]), 0, "need `against`"),
        (_example_with(targets=[{"against": ["other"]}]), 0, "exactly one of"),
    ],
)
def test_a_broken_suite_is_refused_with_the_cause(tmp_path, output, status, message):
    with pytest.raises(suites.SuiteError, match=message):
        suites.run(_suite(tmp_path, output, status), quick=True)


def test_an_unknown_row_is_refused_with_the_known_ones():
    command = [sys.executable, ROOT / "benchmarks" / "run.py", "--only", "ad"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "invalid choice: 'ad'" in done.stderr
    assert "worker-tensor" in done.stderr
