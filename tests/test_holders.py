"""The command holders: chains, the names of roots, and retained sizes."""

import os
import subprocess
import sys

import pytest
from harness import CONDA_PYTHONS, PRELOAD, PROGRAMS, PYTHON, ROOT, answers, line_of

SNAPSHOT = {"ALLOCTRACE_SNAPSHOT": "1"}
OBJECTS = {"ALLOCTRACE_OBJECTS": "1"}
SCRIPT = PYTHON / "holders.py"

each_python = pytest.mark.parametrize(
    "python", [sys.executable, *CONDA_PYTHONS], ids=lambda path: path.split("/")[-3]
)


def rows_by_line(space, *options, trace="t.trace"):
    rows = space.json("holders", trace, *options)["rows"]
    own = (row for row in reversed(rows) if row["frames"] and row["frames"][0]["file"])
    return {row["frames"][0]["line"]: row for row in own if "holders." in row["frames"][0]["file"]}


def finder(space, source, *options, **trace):
    """A function from a marker in the source to the row of that line."""
    rows = rows_by_line(space, *options, **trace)
    return lambda marker: rows[line_of(source, marker)]


def root(row):
    return row["held_by"][-1]


def name(row):
    return root(row)["kind"], root(row)["root"]


def lines(row):
    return [link["frames"][0]["line"] for link in row["held_by"][:-1]]


def test_each_kind_of_root(analyzed):
    analyzed.trace(analyzed.build("holders.c"), env=SNAPSHOT)
    row = finder(analyzed, "holders.c")
    payloads, nodes = row("/* a payload"), row("/* a node")
    assert name(payloads) == name(nodes) == ("global", "list")
    assert lines(payloads) == lines(nodes) == [line_of("holders.c", "/* a node")]
    assert (payloads["held_by"][0]["repeats"], payloads["held_by"][0]["blocks"]) == (True, 50_000)
    assert (payloads["leaked_bytes"], payloads["retained_bytes"]) == (5_000_000, 5_000_000)
    assert nodes["retained_bytes"] == root(nodes)["retained_bytes"] == 50_000 * 124
    assert root(nodes)["line"] == line_of("holders.c", "the list's variable")

    assert name(row("for a static")) == ("global", "remembered")
    assert root(row("for a static"))["line"] == line_of("holders.c", "the function's variable")
    assert name(row("for a thread")) == ("thread-local", "buffer")
    assert root(row("for a thread"))["line"] == line_of("holders.c", "the thread's variable")
    assert name(row("for a frame")) == ("frame", "finish")
    assert root(row("for a frame"))["variable"] == "local"
    assert name(row("for the middle")) == ("global", "inside")
    assert root(row("for the middle"))["interior"] and not root(nodes)["interior"]

    (shared,) = row("for two")["holders"]
    assert {root(shared)["root"], shared["shared_with"]["root"]} == {"first_owner", "second_owner"}
    assert (shared["shared_bytes"], root(shared)["retained_bytes"]) == (5000, 0)

    assert name(row("a lost payload")) == name(row("a lost owner")) == ("lost", "[lost]")
    assert lines(row("a lost payload")) == [line_of("holders.c", "a lost owner")]
    assert len(rows_by_line(analyzed, "--metric", "lost")) == 2

    # A chain leaves the function that was asked for.
    assert list(rows_by_line(analyzed, "make_static")) == [line_of("holders.c", "for a static")]
    text = analyzed.cli("holders", "t.trace").stdout
    assert "a global at holders.c:" in text and "retains 5.9 MiB" in text
    assert "conservative" in text


def test_a_bundle_names_roots_and_a_stripped_program_gives_offsets(analyzed):
    program = analyzed.build("holders.c")
    symbols = analyzed.run("nm", program).stdout.splitlines()
    (offset,) = (int(line.split()[0], 16) for line in symbols if line.endswith(" list"))
    analyzed.trace(program, env=SNAPSHOT)
    before = analyzed.json("holders", "t.trace")["rows"]
    analyzed.cli("pack", "t.trace", "-o", "t.pack")
    analyzed.run("strip", program)
    assert name(analyzed.json("holders", "t.trace")["rows"][0]) == (
        "global",
        f"holders+{offset:#x}",
    )
    program.unlink()
    assert analyzed.json("holders", "t.pack")["rows"] == before


def test_roots_in_a_shared_library(space):
    space.library("holders.c", "libholders.so")
    space.run("gcc", "-L.", "-lholders", "-Wl,-rpath,$ORIGIN", "-o", "program")
    space.trace("./program", env=SNAPSHOT)
    row = finder(space, "holders.c")
    assert name(row("/* a node")) == ("global", "list")
    assert name(row("for a thread")) == ("thread-local", "buffer")
    assert root(row("for a thread"))["module"].endswith("/libholders.so")


def test_a_trace_without_a_snapshot_is_refused(space):
    space.trace(space.build("holders.c"))
    assert "Record with --snapshot" in space.cli("holders", "t.trace", status=2).stderr


@pytest.mark.parametrize("seed", [1, 2])
def test_retained_bytes_are_those_that_become_unreachable(space, seed):
    output = space.trace(space.build("random_graph.c"), seed, env=SNAPSHOT).stdout
    makers, sizes, edges = {}, {}, {}
    for word, first, *rest in map(str.split, output.splitlines()):
        if word == "node":
            makers[int(first)], sizes[int(first)] = map(int, rest)
        else:
            edges.setdefault(int(first), []).append(int(rest[0]))

    def unreachable(starts, without=None):
        left, pending = set(sizes), list(starts)
        while pending:
            if (node := pending.pop()) in left and node != without:
                left.remove(node)
                pending += edges.get(node, [])
        return left

    rows = space.json("holders", "t.trace", "--focus", "make_", "--charge-wrappers")["rows"]
    assert len(rows) == 4
    for row in rows:
        maker = int(row["frames"][0]["function"][-1])
        own = [node for node in sizes if makers[node] == maker]
        retained = set().union(*(unreachable(range(3), node) for node in own))
        assert row["retained_bytes"] == sum(map(sizes.get, retained))
        assert sum(holder["bytes"] for holder in row["holders"]) == sum(map(sizes.get, own))
        alone = set()
        for holder in row["holders"]:
            freed = unreachable(set(range(3)) - {int(root(holder)["root"][-1])})
            assert root(holder)["retained_bytes"] == sum(map(sizes.get, freed))
            alone |= freed
        shared = sum(holder["shared_bytes"] for holder in row["holders"])
        assert shared == sum(map(sizes.get, set(own) - alone))


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(space, compiler):
    space.trace(space.build("holders.cpp", compiler=compiler), env=SNAPSHOT)
    row = finder(space, "holders.cpp")
    entries = row("the entries")
    assert name(entries) == ("global", "store::names")
    assert root(entries)["line"] == lines(entries)[-1] == line_of("holders.cpp", "the map")
    # libstdc++'s map takes 48 bytes, and each of its nodes 32 beside the key and the string.
    assert root(entries)["retained_bytes"] == 48 + 1000 * (32 + 8 + 32 + 101)
    assert name(row("the numbers")) == ("global", "remember(int)::numbers")


def test_rust(space):
    space.run("rustc", "-g", PROGRAMS / "holders.rs")
    space.trace("./holders", env=SNAPSHOT)
    row = finder(space, "holders.rs")
    assert name(row("an entry")) == ("global", "holders::CACHE")
    assert root(row("an entry"))["retained_bytes"] == 100 * 10_000 + 128 * 24
    assert name(row("the scratch")) == ("thread-local", "holders::SCRATCH")


def test_fortran(space):
    space.run("gfortran", "-g", PROGRAMS / "holders.f90", "-o", "holders")
    space.trace("./holders", env=SNAPSHOT)
    values = finder(space, "holders.f90")("the values")
    assert name(values) == ("global", "store::records")
    assert root(values)["line"] == line_of("holders.f90", "the variable")
    assert lines(values) == [line_of("holders.f90", "the records")]


@each_python
def test_python_variables(space, python):
    sizes = answers(space.trace(python, SCRIPT, env=SNAPSHOT | OBJECTS).stdout)
    row = finder(space, SCRIPT)
    for marker, module, variable in [
        ("an entry's data", "__main__", "entries"),
        ("a cached result", "__main__", "lookup"),
        ("a plugin's value", "plugin", "table"),
    ]:
        holder, found = row(marker)["holders"][0], root(row(marker))
        assert (found["kind"], found["module"], found["root"]) == ("variable", module, variable)
        # The unused end of some other list may still point to a few of the objects.
        (size,), shared = sizes[variable], holder["shared_bytes"]
        assert size <= found["retained_bytes"] + shared <= size * 1.05 and shared < size / 10
    types = [link["type"] for link in row("an entry's data")["held_by"][:-1]]
    assert types[-3:] == ["__main__.Entry", "[storage]", "list"]


def test_a_slice_keeps_its_base(space):
    (space.folder / "holders.py").write_text(
        "import numpy as np\n"
        "def load(): return np.ones(25_000)\n"
        "heads = []\n"
        "for _ in range(50): heads.append(load()[:8])\n"
        "print('bases', sum(head.base.nbytes for head in heads))\n"
    )
    output = space.trace(sys.executable, "holders.py", env=SNAPSHOT | OBJECTS).stdout
    (bases,), row = answers(output)["bases"], rows_by_line(space)[2]
    assert name(row) == ("variable", "heads")
    assert (row["held_by"][0]["type"], lines(row)[0]) == ("numpy.ndarray", 4)
    assert bases <= root(row)["retained_bytes"] <= bases * 1.01


@each_python
def test_a_local_of_a_running_python(space, python):
    env = os.environ | SNAPSHOT | OBJECTS | {"LD_PRELOAD": PRELOAD, "ALLOCTRACE_OUTPUT": "t.trace"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, SCRIPT, "serve"], cwd=space.folder, env=env, **pipes) as program:
        assert program.stdout.readline() == b"ready\n"
        space.cli("snapshot", "t.trace")
        program.kill()
    found = root(finder(space, SCRIPT)("a pending item"))
    assert (found["kind"], found["function"], found["root"]) == ("local", "serve", "pending")


def test_julia_variables(space, julia):
    script = ROOT / "tests/julia/holders.jl"
    sizes = answers(space.julia(julia, "-O0", script, env=SNAPSHOT).stdout)
    rows = space.json("holders", "t.trace")["rows"]
    roots = {row["frames"][0]["function"]: root(row) for row in reversed(rows) if row["frames"]}
    assert rows[0]["frames"][0]["function"] == "remember" and "churn" not in roots
    assert rows[0]["held_by"][-2]["type"] == "Dict{Int64, Vector{Float64}}"
    assert (roots["enlist"]["module"], roots["enlist"]["root"]) == ("Base", "DEPOT_PATH")
    for function, module, variable in ("remember", "Main", "CACHE"), ("Node", "Main.Inner", "head"):
        found = roots[function]
        assert (found["module"], found["root"]) == (module, variable)
        assert found["retained_bytes"] == pytest.approx(sizes[variable][0], rel=0.04)
