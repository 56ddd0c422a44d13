"""@time and its kin, against the figures that they print."""

import functools
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from harness import BUILD, JULIAS, ROOT, Workspace, line_of

SCRIPT = ROOT / "tests/julia/timed.jl"
MACROS = r"@(?:showtime|timed|timev|time|allocations|allocated)\b"
PRINTED = re.compile(r"(\S+): +[\d.]+ seconds \((\d+) allocations?: (?:(\d+) bytes)?")
SAID = re.compile(r"([a-z_]+) (\d+)(?: (\d+))?$")
ROW = re.compile(r" +([\d,]+) +[\d.]+ \w*B  ")


def place(tag):
    lines = SCRIPT.read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if f"# {tag} " in line + " ")
    macros = re.findall(MACROS, lines[number - 1])
    return number, macros[-1 if tag == "both_bytes" else 0]


def number(text):
    return int(text.replace(",", ""))


class Run:
    """One run of timed.jl. `counted` has each tag's entries, as (allocations, bytes)."""

    def __init__(self, folder, julia):
        self.space = Workspace(folder)
        self.counted = defaultdict(list)
        for line in self.space.julia(julia, "-t2", SCRIPT).stdout.splitlines():
            if match := PRINTED.match(line) or SAID.match(line):
                tag, *figures = match.groups()
                count, size = (figure and int(figure) for figure in figures)
                is_bytes = place(tag)[1] == "@allocated"
                self.counted[tag].append((None, count) if is_bytes else (count, size))
        self.report = self.space.report("--by", "timed", "--heap", "julia")
        self.timed = {(each["line"], each["macro"]): each for each in self.report["timed"]}

    def allocations(self, tag):
        return sum(count for count, _ in self.counted[tag])

    def option(self, tag):
        return "--timed", f"timed.jl:{place(tag)[0]}"


@functools.cache
def run_on(julia, base):
    return Run(Path(tempfile.mkdtemp(prefix="timed", dir=base)), julia)


@pytest.fixture
def run(julia, tmp_path_factory):
    return run_on(julia, tmp_path_factory.getbasetemp())


# Views read the same model whatever the Julia, so they are tried on one only.
on_one_julia = pytest.mark.parametrize("julia", JULIAS[-1:] or [None], indirect=True, ids=["last"])


def test_each_macro_is_listed_as_it_counted(run):
    assert len(run.counted) == 31
    assert set(run.timed) == {place(tag) for tag in run.counted}
    for tag, entries in run.counted.items():
        found = run.timed[place(tag)]
        assert (found["file"], found["entries"]) == (str(SCRIPT), len(entries)), tag
        assert found["unfinished"] == (2 if tag == "throws" else 0), tag
        for key, figures in zip(("allocations", "bytes"), zip(*entries, strict=True), strict=True):
            assert None in figures or found[key] == sum(figures), tag


def test_rows_by_timed_add_up_to_each_count(run):
    sums = defaultdict(lambda: [0, 0])
    for row in run.report["rows"]:
        for each in row["timed"]:
            sums[each["line"], each["macro"]][0] += row["allocations"]
            sums[each["line"], each["macro"]][1] += row["bytes"]
    for key, found in run.timed.items():
        if key != place("recursive"):
            assert sums[key] == [found["allocations"], found["bytes"]], key
    # Each allocation counts once here, so the outermost entry has them all.
    assert tuple(sums[place("recursive")]) == run.counted["recursive"][-1]
    nests = [[each["line"] for each in row["timed"]] for row in run.report["rows"]]
    assert [place("outer")[0], place("inner")[0]] in nests and [] in nests


@on_one_julia
def test_the_report_accounts_for_every_allocation(run):
    text = run.space.cli("report", "t.trace", "--limit", "0").stdout
    sections = re.findall(r"^timed\.jl:(\d+)  (@\w+)  ([\d,]+) alloc.*\n((?: .*\n)*)", text, re.M)
    assert len(sections) == len(run.counted) - 1 and "not placed" not in text
    for line, macro, count, rows in sections:
        assert number(count) == run.timed[int(line), macro]["allocations"]
        assert sum(number(ROW.match(row)[1]) for row in rows.splitlines()) == number(count)
        if (int(line), macro) == place("compiles"):
            compiler = run.timed[int(line), macro]["compiler_allocations"]
            assert re.search(rf" {compiler:,} .* the compiler", rows)
            assert compiler > 0.9 * run.allocations("compiles")
    assert f"0 allocations: timed.jl:{place('nothing')[0]} @allocations" in text


@on_one_julia
def test_timed_narrows_a_view(run):
    # Of the entries that threw, and of what ran after them, nothing is counted.
    report = run.space.report(*run.option("throws"), "--per-entry")
    assert report["totals"]["allocations"] == run.allocations("throws") / 2
    export = run.space.cli("export", "t.trace", "--format", "folded", *run.option("outer"))
    weights = (int(line.split()[-1]) for line in export.stdout.splitlines())
    assert sum(weights) == run.allocations("outer")


@on_one_julia
def test_filters_leave_the_macros_figures_and_macros_leave_regions(run):
    report = run.space.report("--region", "inside")
    assert report["regions"] == [
        {"name": "around", "entries": 1},
        {"name": "around/inside", "entries": 1},
    ]
    in_julia = sum(row["allocations"] for row in report["rows"] if row["heap"] == "julia")
    assert in_julia == run.allocations("region")
    keys = "file", "line", "macro", "entries", "allocations", "bytes"
    assert [[each[key] for key in keys] for each in report["timed"]] == [
        [each[key] for key in keys] for each in run.report["timed"]
    ]


@on_one_julia
def test_a_wrong_place_is_refused_with_the_right_ones(run):
    space = Workspace(run.space.folder, BUILD / "sanitized")
    error = space.cli("tree", "t.trace", "--timed", "timed.jl:1", status=2).stderr
    assert f"timed.jl:{line_of(SCRIPT, '# timev')} (@timev)" in error
    assert "FILE:LINE" in space.cli("report", "t.trace", "--timed", "7", status=2).stderr


@on_one_julia
def test_one_screen_explains_a_call(space, julia):
    code = 'differences(x) = sum(diff(x))\n\n@time "q" differences(rand(100))'
    printed = PRINTED.match(space.julia(julia, "-e", code).stdout)
    lines = space.cli("report", "t.trace").stdout.splitlines()
    first = lines.index("") + 1
    assert lines[first].startswith(f"none:3  @time  {printed[2]} allocations, ")
    rows = lines[first + 1 : lines.index("", first)]
    assert len(lines) <= 24 and sum(int(row.split()[0]) for row in rows) == int(printed[2])
    assert {row.split()[3] for row in rows} == {"none:1", "none:3"}
    assert all("{Float64}" in row for row in rows)
    assert lines[-1].endswith("why t.trace --timed none:3")
