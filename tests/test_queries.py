"""Filters, groupings, metrics and views."""

import os
import pty
import subprocess

import pytest
from harness import PROGRAMS, Workspace, functions, line_of


@pytest.fixture(scope="module")
def phases_trace(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("phases"))
    space.trace(space.build("phases.c"))
    return space.folder / "t.trace"


@pytest.fixture
def phases(analyzed, phases_trace):
    (analyzed.folder / "t.trace").symlink_to(phases_trace)
    return analyzed


def leaders(space, metric, key):
    rows = space.report("--by", "function", "--metric", metric, "--ignore", "pthread_create")[
        "rows"
    ]
    return [(functions(row)[0], row[key]) for row in rows]


def test_metrics(phases):
    assert leaders(phases, "allocations", "allocations")[:2] == [("helper", 350), ("serve", 20)]
    assert leaders(phases, "bytes", "bytes")[0] == ("spike", 6000000)
    assert leaders(phases, "peak", "peak_bytes") == [("spike", 6000000), ("fill_cache", 5000000)]
    assert leaders(phases, "leaked", "leaked_bytes") == [("fill_cache", 5000000), ("serve", 20480)]
    assert leaders(phases, "temporary", "temporary") == [("helper", 350), ("spike", 1)]


def test_json_has_the_promised_keys(phases):
    report = phases.report()
    counts = {"allocations", "bytes", "peak_bytes", "leaked_bytes", "temporary"}
    assert (report["schema"], report["complete"]) == (1, True)
    assert set(report["totals"]) >= counts | {"frees", "lost_events", "peak_rss_bytes"}
    assert set(report["rows"][0]) >= counts | {"seconds", "heap", "type", "thread", "region"}
    assert set(report["rows"][0]["frames"][0]) >= {"function", "file", "line", "inlined", "module"}


@pytest.mark.parametrize(
    "keys", ["line", "function", "stack", "type", "thread", "region", "module", "size", "process"]
)
def test_rows_add_up_to_the_totals(phases, keys):
    report = phases.report("--by", keys, "--limit", "0")
    for key in "allocations", "bytes", "peak_bytes", "leaked_bytes", "temporary":
        assert sum(row[key] for row in report["rows"]) == report["totals"][key]
    assert "allocations" in phases.cli("report", "t.trace", "--by", keys).stdout


def test_grouping_by_several_keys(phases):
    rows = phases.report("--by", "function,thread,size", "--focus", "helper")["rows"]
    assert [(row["thread_name"], row["size"], row["allocations"]) for row in rows] == [
        ("phases", 32, 300),
        ("night-shift", 32, 50),
    ]
    for name in "night-shift", str(rows[1]["thread"]):
        assert phases.totals("--thread", name)["allocations"] == 50


def test_focus_ignore_own_and_limit(phases):
    assert phases.totals("--focus", "^serve$")["allocations"] == 320
    assert phases.totals("--focus", "^serve$", "--ignore", "help")["allocations"] == 20
    assert phases.totals("--focus", r"phases\.c") == phases.totals()
    assert phases.by_function("--own", "^serve$")["serve"][0] == 320
    assert len(phases.report("--limit", "2")["rows"]) == 2


def test_time_window(phases):
    assert phases.by_function("--from", "0.9", "--metric", "leaked") == {
        "serve": (20, 20480, 20480)
    }
    assert set(phases.by_function("--to", "0.9")) == {"fill_cache", "spike"}


def test_startup_is_folded_in_text_and_kept_buffers_are_no_leaks(analyzed):
    analyzed.trace(analyzed.build("containers.cpp"))
    assert analyzed.totals("--phase", "startup")["allocations"] == 1
    assert analyzed.totals("--phase", "program")["allocations"] == 32
    totals = analyzed.totals()
    assert (totals["allocations"], totals["leaked_bytes"]) == (33, 0) and totals["kept_bytes"]
    text = analyzed.cli("report", "t.trace").stdout
    assert "32 allocations" in text and "start-up: 1 more" in text


def test_default_report_fits_a_screen_and_has_both_leaders(analyzed):
    sites = "".join(f"CHURN({100 - i}, {5000000 if i == 39 else 8});\n" for i in range(40))
    source = analyzed.folder / "many.c"
    source.write_text(f'#include "case.h"\nint main(void) {{\n{sites}}}\n')
    analyzed.trace(analyzed.build(source, f"-I{PROGRAMS}"))
    text = analyzed.cli("report", "t.trace").stdout
    assert len(text.splitlines()) <= 24 and "many.c:3 " in text and "many.c:42 " in text


def test_tree(phases):
    def branches(*options):
        rows = phases.json("tree", "t.trace", "--by", "function", "--focus", "helper", *options)[
            "rows"
        ]
        return [(row["depth"], functions(row)[0], row["allocations"]) for row in rows]

    down = [branch for branch in branches() if branch[1] in ("main", "serve", "helper")]
    first = down[0][0]
    assert down[:3] == [(first, "main", 300), (first + 1, "serve", 300), (first + 2, "helper", 300)]
    up = [branch for branch in branches("--bottom-up") if branch[0] < 2]
    assert up == [(0, "helper", 350), (1, "serve", 300), (1, "worker", 50)]
    assert (
        f"phases.c:{line_of('phases.c', 'from serve')}  serve"
        in phases.cli("tree", "t.trace").stdout
    )


def test_source(phases):
    (listing,) = phases.json("source", "t.trace", "serve")["listings"]
    lines = [
        (line["line"], line["allocations"], line["self"]["allocations"])
        for line in listing["lines"]
    ]
    assert lines == [
        (line_of("phases.c", "leaks"), 20, 20),
        (line_of("phases.c", "from serve"), 300, 0),
    ]
    for subject in "serve", "phases.c", PROGRAMS / "phases.c":
        text = phases.cli("source", "t.trace", subject).stdout
        (line,) = (line for line in text.splitlines() if "/* leaks */" in line)
        assert line.split()[:3] == ["20", "20.0", "KiB"]
    assert "idle allocated nothing" in phases.cli("source", "t.trace", "idle").stdout
    assert "Near matches: serve" in phases.cli("source", "t.trace", "sreve", status=2).stderr


def test_source_counts_recursion_once_and_shows_all_overloads(analyzed):
    analyzed.trace(analyzed.build("frames.c"), "usual")
    assert analyzed.json("source", "t.trace", "recurse")["listings"][0]["allocations"] == 6
    analyzed.trace(analyzed.build("containers.cpp"))
    listings = analyzed.json("source", "t.trace", "fill")["listings"]
    assert {item["function"] for item in listings} == {"shop::fill(int)", "shop::fill(char const*)"}


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal_only(phases, variables, coloured):
    assert "\033" not in phases.cli("report", "t.trace").stdout
    ours, theirs = pty.openpty()
    command = [phases.analyzer, "report", phases.folder / "t.trace"]
    subprocess.run(command, stdout=theirs, env={"TERM": "xterm"} | variables, check=True)
    assert (b"\033[" in os.read(ours, 4096)) == coloured
