"""Where Julia's allocations are charged: macros, packages, edited files and odd names."""

import json
import re

import pytest
from harness import ROOT, Workspace

SCRIPTS = ROOT / "tests/julia/places"
PROGRAM = ("--phase", "program", "--heap", "julia", "--limit", "0")

LEAN = {"ALLOCTRACE_COMPILER_STACKS": "0"}

PACKAGE = """@noinline letters(n) = fill('a', n)
@noinline digits(n) = {digits}
@noinline both(n) = length(letters(n)) + length(digits(n))
"""
USE = """using Words
run() = for _ in 1:100; Words.both(10); end
precompile(run, ())
write(ARGS[1], string(@allocations run()))
"""
PROJECT = 'name = "Words"\nuuid = "7d1c6f0a-52b1-4c59-9d0e-3a8f2b6e4c11"\n'


def charged(space, *options, trace="t.trace"):
    rows = space.report(*PROGRAM, *options, trace=trace)["rows"]
    return [(row["frames"][0], row) for row in rows if row["frames"] and row["frames"][0]["file"]]


def page_data(space, *options, trace="t.trace"):
    space.cli("html", trace, "-o", "page.html", *options)
    page = (space.folder / "page.html").read_text()
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])


@pytest.fixture(scope="module")
def scripts(julia, tmp_path_factory):
    """One run of the scripts that need no module, and of a file that is included twice."""
    space = Workspace(tmp_path_factory.mktemp("scripts"))
    lines = [
        f'include("{SCRIPTS}/{name}.jl")' for name in ("statements", "definitions", "operators")
    ]
    for blank in 0, 5:
        lines.append(rf'write("twice.jl", "\n"^{blank} * "twice() = zeros(3)\n")')
        lines += ['include("twice.jl")', "twice()"]
    (space.folder / "all.jl").write_text("\n".join(lines))
    space.julia(julia, "all.jl", env=LEAN)
    return space


def test_macros_are_charged_to_the_users_lines(scripts):
    lines = (SCRIPTS / "statements.jl").read_text().splitlines()
    marks = {i: re.search(r"# (\d+)$", line) for i, line in enumerate(lines, 1)}
    expected = {number: int(mark[1]) for number, mark in marks.items() if mark}
    rows = [each for each in charged(scripts) if each[0]["file"].endswith("/statements.jl")]
    assert max(frame["line"] for frame, _ in rows) <= len(lines)
    found = {frame["line"]: row["bytes"] // 10_000 for frame, row in rows if row["bytes"] >= 10_000}
    assert found == expected


def test_a_macros_calls_still_match_their_ir(scripts):
    functions = scripts.json("ir", "t.trace", "top-level scope", *PROGRAM[:4])["functions"]
    compiled = [function for function in functions if function["instructions"]]
    assert compiled
    places = [each for function in compiled for each in function["instructions"] if each["file"]]
    assert {3, 4, 5} <= {each["line"] for each in places if each["file"].endswith("/statements.jl")}
    assert not any(function["unmatched"] for function in compiled)


def test_definitions_fill_no_rows(scripts):
    def lines(*options):
        rows = charged(scripts, *options)
        return {frame["line"] for frame, _ in rows if frame["file"].endswith("/definitions.jl")}

    assert lines() == set()
    assert 9 in lines("--phase", "compile")


def test_operators_have_their_own_ir(scripts):
    names = ["\\", "/", ":-", "<", "<<", "<=", "|>", "^", "⊗", ":..", 'a "b" (c); \\5C']
    for calls, name in enumerate(names, 1):
        functions = scripts.json("ir", "t.trace", name, *PROGRAM[:4])["functions"]
        assert {each["function"] for each in functions if not each["inlined"]} == {name.lstrip(":")}
        instructions = [each for function in functions for each in function["instructions"]]
        assert calls in [each.get("allocations") for each in instructions], name


def test_only_a_changed_file_is_called_changed(scripts):
    """The trace has hashes and no text, since the module was not loaded."""
    listings = scripts.cli("source", "t.trace", "twice").stdout.split("\ntwice  ")[1:]
    by_line = {int(re.search(r" B +(\d+)  ", text)[1]): text for text in listings}
    assert set(by_line) == {1, 6}
    assert "has changed" in by_line[1]
    assert "has changed" not in by_line[6] and "6  twice() = zeros(3)" in by_line[6]


@pytest.fixture(scope="module")
def measured(julia, tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("measured"))
    return space, space.julia(julia, SCRIPTS / "measured.jl", env=LEAN).stdout


def test_an_edited_file_shows_the_text_that_was_compiled(measured):
    space, output = measured
    sections = dict(re.findall(r"=== (\w+)\n(.*?)===\n", output, re.S))
    expected = {
        "unedited": (5, "before", False),
        "shifted": (2, "steady", True),
        "revised": (15, "after", False),
        "included": (22, "steady", False),
        "earlier": (5, "before", True),
    }
    for title, (line, mark, is_edited) in expected.items():
        text = sections[title]
        assert re.findall(r" B +(\d+) .*# (\w+)", text) == [(str(line), mark)], text
        assert ("edited since" in text) == is_edited and "has changed" not in text, text
    data = page_data(space, "--region", "measurement 3")
    (function,) = (each for each in data["functions"] if each["function"] == "changed")
    (source,) = (each for each in data["sources"] if each["key"] == function["source"])
    assert "# after" in source["text"].splitlines()[14] and not source["changed"]


def test_ir_counts_calls_whose_inlined_frame_is_lost(measured):
    space, output = measured
    serial, ours, julias = re.search(r"outer (\d+) (\d+) (\d+)", output).groups()
    assert ours == julias
    region = ("--region", f"measurement {serial}", *PROGRAM[:4])
    functions = space.json("ir", "t.trace", "captures", *region)["functions"]
    counts = [each.get("allocations") or 0 for host in functions for each in host["instructions"]]
    assert sum(counts) == int(julias)


def test_the_modules_frames_never_show(measured):
    space, output = measured
    serial = re.search(r"nested (\d+)", output)[1]
    texts = [output, json.dumps(page_data(space, "--region", f"measurement {serial}")["functions"])]
    for view in ("report", "--by", "stack"), ("tree",):
        texts.append(space.cli(view[0], "t.trace", *view[1:], *PROGRAM).stdout)
    for text in texts:
        assert not re.search(r"measure_call|run_measured|\bmeasure\.jl", text)


@pytest.fixture(scope="module")
def packages(julia, tmp_path_factory):
    """Traces of a package as it is installed, and of a copy in which one function differs."""
    space = Workspace(tmp_path_factory.mktemp("packages"))
    (space.folder / "use.jl").write_text(USE)
    copies = {
        "installed": ("store/packages/Words/Ab3dE", "fill(1, n)"),
        "dev": ("checkout", "copy(fill(1, n))"),
    }
    for name, (folder, digits) in copies.items():
        (space.folder / folder / "src").mkdir(parents=True)
        (space.folder / folder / "Project.toml").write_text(PROJECT)
        (space.folder / folder / "src/body.jl").write_text(PACKAGE.format(digits=digits))
        (space.folder / folder / "src/Words.jl").write_text(
            'module Words\ninclude("body.jl")\nend\n'
        )
        space.julia(
            julia,
            f"--project={folder}",
            "use.jl",
            f"{name}.count",
            env=LEAN | {"ALLOCTRACE_OUTPUT": f"{name}.trace"},
        )
    return space


def test_diff_of_an_installed_package_and_its_copy(packages):
    rows = packages.json("diff", "installed.trace", "dev.trace", *PROGRAM)["rows"]
    (row,) = (row for row in rows if abs(row["allocations"]) >= 100)
    assert (row["change"], row["frames"][0]["function"]) == ("grew", "digits")
    old, new = (
        int((packages.folder / f"{name}.count").read_text()) for name in ("installed", "dev")
    )
    assert row["allocations"] == new - old


@pytest.mark.parametrize("trace", ["installed.trace", "dev.trace"])
def test_own_takes_a_packages_name(packages, trace):
    rows = charged(packages, "--own", "^Words$", trace=trace)
    places = {
        (frame["file"].split("/")[-1], frame["line"])
        for frame, row in rows
        if row["allocations"] >= 100
    }
    assert places == {("body.jl", 1), ("body.jl", 2)}
    sites = page_data(packages, "--own", "^Words$", "--heap", "julia", trace=trace)["sites"]
    assert {site["function"] for site in sites if site["allocations"] >= 100} == {
        "letters",
        "digits",
    }
    sites = page_data(packages, "--own", "^Nothing$", "--heap", "julia", trace=trace)["sites"]
    assert not any("jl_gc" in site["where"] for site in sites if site["allocations"] >= 100)
