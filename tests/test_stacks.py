"""Stacks equal libunwind's and gdb's, and are marked where they are cut."""

import re

import pytest
from harness import WORKLOADS, functions

VERIFY = {"ALLOCTRACE_VERIFY": "1"}


def assert_verified(space):
    report = space.report("--heap", "all", "--limit", "1")
    totals = report["totals"]
    # libunwind cannot be loaded before the tracer's constructor.
    unchecked = space.totals("--phase", "startup", "--heap", "all")["allocations"]
    assert report["verified"]["stacks"] >= totals["allocations"] - unchecked > 0
    assert (report["verified"]["different"], totals["cut_stacks"]) == (0, 0)


@pytest.mark.parametrize("rows", ["30000", pytest.param("300000", marks=pytest.mark.slow)])
def test_sqlite(space, rows):
    script = (WORKLOADS / "orders.sql").read_text().replace("300000", rows)
    space.trace("sqlite3", ":memory:", input=script, env=VERIFY)
    assert_verified(space)


def test_python(space):
    script = (WORKLOADS / "records.py").read_text().replace("range(8)", "range(1)")
    space.trace("/usr/bin/python3", "-c", script, env=VERIFY | {"PYTHONMALLOC": "malloc"})
    assert_verified(space)


def test_compiler(space):
    space.run("g++", "-E", WORKLOADS / "templates.cpp", "-o", "t.ii")
    compiler = space.run("g++", "-print-prog-name=cc1plus").stdout.strip()
    space.trace(
        compiler, "-quiet", "-fpreprocessed", "-fsyntax-only", "t.ii", "-o", "/dev/null", env=VERIFY
    )
    assert_verified(space)


def gdb_stacks(space, program):
    script = (
        "handle SIGUSR1 nostop noprint\nbreak leaf\ncommands\nbacktrace\ncontinue\nend\nrun usual"
    )
    (space.folder / "script").write_text(script)
    output = space.run("gdb", "-nx", "-batch", "-x", "script", program).stdout
    name = re.compile(r"^#\d+ +(?:0x\w+ in )?(\w+) \(", re.MULTILINE)
    return [name.findall(part) for part in output.split("Breakpoint 1,")[1:]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-fno-omit-frame-pointer"])
def test_frames_of_every_shape(space, compiler, flags):
    program = space.build("frames.c", flags, compiler=compiler)
    space.trace(program, "usual", env=VERIFY)
    assert_verified(space)
    own = {"leaf", "dynamic_size", "same_depth", "realigned", "large", "handler", "recurse"}
    own |= {"through_rbx", "main"}
    ours = [
        [name for name in functions(row) if name in own]
        for row in space.report("--by", "stack")["rows"]
        for _ in range(row["allocations"] // 2)
    ]
    theirs = [[name for name in stack if name in own] for stack in gdb_stacks(space, program)]
    assert len(ours) == 21
    assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize(
    ("mode", "depth", "mark"),
    [
        ("deep", 2048, "[cut: too deep]"),
        ("no-table", 2, "[cut: no unwind table]"),
        ("wrong-table", 2, "[cut: wrong unwind table]"),
    ],
)
def test_cut_stacks_are_marked(analyzed, mode, depth, mark):
    analyzed.trace(analyzed.build("frames.c"), mode)
    report = analyzed.report("--by", "stack")
    (row,) = report["rows"]
    assert (functions(row)[0], functions(row)[depth:]) == ("leaf", [mark])
    assert report["totals"]["cut_stacks"] == 2
    assert mark in analyzed.cli("tree", "t.trace").stdout


def test_fiber_has_a_whole_stack_of_its_own(space):
    space.trace(space.build("frames.c"), "fiber", env=VERIFY)
    assert_verified(space)
    (row,) = space.report("--by", "stack")["rows"]
    assert (row["allocations"], functions(row)[0], len(row["frames"])) == (2, "leaf", 2)


def test_unwind_tables_with_no_index(space):
    """Julia links its packages so."""
    space.trace(space.build("frames.c", "-Wl,--no-eh-frame-hdr"), "usual", env=VERIFY)
    assert_verified(space)
