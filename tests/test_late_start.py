"""Tracing that begins in a running process. The programs load the tracer and call its entry point
themselves, so these tests need no ptrace."""

import sys
from pathlib import Path

import pytest
from harness import (
    CONDA_PYTHONS,
    JEMALLOC,
    LIBRARIES,
    PRELOAD,
    PYTHON,
    ROOT,
    Workspace,
    answers,
    functions,
    line_of,
)

STARTED, RESUMED, REFUSED = "1", "2", "3"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("late")).build("late_start.cpp", "-Wl,-z,lazy")


def results(run):
    return [line.split(" ", 1) for line in run.stderr.splitlines()]


def gaps(space, *options):
    return [gap["kind"] for gap in space.report(*options)["gaps"]]


def check_counts(space, run):
    rows = space.report("--by", "stack", "--heap", "malloc")["rows"]
    for function, expected in answers(run.stdout).items():
        own = [row for row in rows if function in functions(row)]
        keys = "allocations", "bytes", "leaked_bytes"
        assert tuple(sum(row[key] for row in own) for key in keys) == expected, function


@pytest.mark.parametrize(
    "allocator",
    ["", JEMALLOC, LIBRARIES / "libtcmalloc_minimal.so.4", LIBRARIES / "libmimalloc.so.2"],
    ids=["glibc", "jemalloc", "tcmalloc", "mimalloc"],
)
def test_every_later_call_is_counted_once(space, program, allocator):
    run = space.run(program, PRELOAD, "plain", env={"LD_PRELOAD": str(allocator)})
    assert results(run) == [[STARTED, str(space.folder / "t.trace")]]
    check_counts(space, run)
    assert space.by_function().get("churn", (0, 0, 0))[2] == 0
    assert space.by_function("--heap", "mmap")["mapping"] == (1, 8192, 8192)
    assert gaps(space) == ["late"]


def test_an_allocator_that_is_linked_in(space):
    program = space.build("late_start.cpp", "-l:libjemalloc_pic.a", "-lm")
    check_counts(space, space.run(program, PRELOAD, "plain"))
    assert gaps(space) == ["late"]


def build_plugins(space):
    for name, frame in ("first", 8), ("second", 800):
        space.library("plugin.c", f"{name}.so", f"-DNAME={name}", f"-DFRAME={frame}")


def check_plugins(space):
    found = space.by_function()
    assert found["first"] == found["second"] == (100, 1600, 0)


def test_plugins_that_come_and_go_later(space, program):
    build_plugins(space)
    space.run(program, PRELOAD, "plain")
    check_plugins(space)


def test_references_are_rebound_where_code_cannot_be_patched(space, program):
    build_plugins(space)
    run = space.run(program, PRELOAD, "unpatchable", status=None)
    if run.returncode == 77:
        pytest.skip("This kernel cannot forbid writing to code.")
    assert run.returncode == 0
    check_counts(space, run)
    check_plugins(space)
    assert "allocator" in gaps(space)


def test_children_pauses_and_a_second_attach(space, program):
    run = space.run(program, PRELOAD, "family")
    first, child = (str(space.folder / name) for name in ("t.trace", "child.trace"))
    assert results(run) == [[STARTED, first], [STARTED, child], [RESUMED, first]]
    check_counts(space, run)
    # The child that was forked in the pause has no trace.
    assert len(list(space.folder.glob("t.trace.*"))) == 1
    assert space.by_function("--children")["in_child"] == (1, 29, 29)
    assert space.report(trace="child.trace")["totals"]["bytes"] == 29


def test_a_refusal_leaves_the_process_free_to_be_attached_to(space, program):
    run = space.run(program, PRELOAD, "retry")
    (refusal, text), (start, _) = results(run)
    assert (refusal, start) == (REFUSED, STARTED)
    assert "missing/t.trace: No such file" in text and "-o" in text
    check_counts(space, run)


@pytest.mark.parametrize("setting, option", [("CPU=1", "--cpu"), ("ALLOCATOR=x", "--allocator")])
def test_what_needs_a_new_process_is_refused(space, program, setting, option):
    ((result, text),) = results(space.run(program, PRELOAD, "plain", f"ALLOCTRACE_{setting}"))
    assert result == REFUSED and option in text
    assert not list(space.folder.glob("*trace*"))


def test_lost_blocks_are_found_but_a_check_knows_what_is_missing(space, program):
    space.run(program, PRELOAD, "plain", "ALLOCTRACE_SNAPSHOT=1")
    lost = {name: size for name, (size,) in space.by_function(keys=["lost_bytes"]).items() if size}
    # Stale pointers in the earlier blocks may hide a few.
    assert lost.keys() == {"losing"} and 90_000 <= lost["losing"] <= 100_000
    result = space.cli("check", "t.trace", "--max-bytes", "1G", status=None)
    assert result.returncode != 0 and "attached" in result.stdout + result.stderr


def test_a_sample(space, program):
    space.run(program, PRELOAD, "plain", "ALLOCTRACE_SAMPLE_BYTES=100")
    assert 90_000 <= space.under("losing")["bytes"] <= 110_000
    assert "sample" in gaps(space)


def live_at(rows, script, marker, type_name):
    place = script.name, line_of(script, marker)
    return sum(
        row["live_blocks"]
        for row in rows
        if row["type"] == type_name
        and place in [(Path(frame["file"] or "").name, frame["line"]) for frame in row["frames"]]
    )


@pytest.mark.parametrize("python", [sys.executable, *CONDA_PYTHONS])
def test_python_has_lines_and_objects(space, python):
    script = PYTHON / "late_start.py"
    space.run(python, script, PRELOAD, "plain", "ALLOCTRACE_OBJECTS=1")
    rows = space.report("--by", "line,type")["rows"]
    assert live_at(rows, script, "# large", "bytes") == 200
    assert live_at(rows, script, "# small", "__main__.Session") == 200


def test_numba_has_its_heap_and_earlier_names(space):
    run = space.python(
        "late_start.py", PRELOAD, "numba", traced=False, env={"NUMBA_NRT_STATS": "1"}
    )
    rows = space.report("--by", "stack,type", "--heap", "nrt")["rows"]
    # Numba's statistics leave reallocations out.
    counted = [row["allocations"] for row in rows if row["type"] != "reallocation"]
    assert sum(counted) == int(run.stdout) > 50
    line = line_of(PYTHON / "late_start.py", "# numba")
    for row in rows:
        assert any("compiled_earlier" in (name or "") for name in functions(row))
        assert line in [frame["line"] for frame in row["frames"]]


def test_julia_has_its_heap_deaths_and_earlier_names(space, julia):
    script = ROOT / "tests/julia/late_start.jl"
    earlier, later = map(int, space.julia(julia, script, PRELOAD, traced=False).stdout.split())
    report = space.report("--by", "stack,type")
    rows = report["rows"]

    def count_under(function):
        return sum(row["allocations"] for row in rows if function in functions(row))

    assert count_under("compiled_earlier") == earlier == 2000
    assert count_under("compiled_later") == later == 500
    assert live_at(rows, script, "# kept", "Entry") == 1000
    assert live_at(rows, script, "# dropped", "Entry") == 0
    assert [gap["kind"] for gap in report["gaps"]] == ["late"]
