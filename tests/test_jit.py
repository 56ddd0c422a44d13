"""JIT code of any runtime: the GDB interface, jitdump and perf maps."""

from pathlib import Path

import pytest
from harness import PROGRAMS, functions, line_of

CUT = "[cut: no unwind table]"


def tiny_jit(space, *arguments):
    """The stacks through JIT code, once the JIT's own file is gone."""
    output = space.trace(space.build("tiny_jit.c"), *arguments).stdout
    (space.folder / output.strip()).unlink()
    rows = space.report("--by", "stack")["rows"]
    return [row for row in rows if row["bytes"] == 16 * row["allocations"]]


@pytest.mark.parametrize("interface", ["map", "dump"])
def test_reused_address_in_symbol_files(analyzed, interface):
    rows = tiny_jit(analyzed, interface)
    assert [(row["allocations"], functions(row)[:3]) for row in rows] == [
        (20, ["second", "run", "main"]),
        (10, ["first", "run", "main"]),
    ]
    places = [(row["frames"][0]["file"], row["frames"][0]["line"]) for row in rows]
    assert places == (
        [("toy.src", 200), ("toy.src", 100)] if interface == "dump" else [(None, None)] * 2
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("gdb", [(20, ["second", CUT]), (10, ["first", CUT])]),
        ("map no-frame-pointer", [(20, ["second", CUT]), (10, ["first", CUT])]),
        ("late", [(10, ["first", CUT])]),
        ("silent", [(30, [None, CUT])]),
    ],
)
def test_code_that_cannot_be_unwound_is_cut(analyzed, arguments, expected):
    rows = tiny_jit(analyzed, *arguments.split())
    assert [(row["allocations"], functions(row)) for row in rows] == expected


@pytest.mark.parametrize("kind", ["orc", "orc-lazy", "mcjit"])
def test_lli(analyzed, kind):
    flags = ["-O2", "-g", "-fno-builtin", "-S", "-emit-llvm"]
    analyzed.run("clang", *flags, PROGRAMS / "hidden.c", "-o", "hidden.ll")
    env = {"ALLOCTRACE_VERIFY": "1", "JITDUMPDIR": str(analyzed.folder)}
    analyzed.trace("lli", f"--jit-kind={kind}", "hidden.ll", env=env)
    (analyzed.folder / "hidden.ll").unlink()
    found = analyzed.by_function("--ignore", "llvm::orc::.*(ookup|eentry)")
    assert [found[name][:2] for name in ("make_row", "frame", "scratch")] == [
        (200, 160000),
        (200, 4800),
        (100, 3200),
    ]
    report = analyzed.report("--by", "stack", "--focus", "^scratch$")
    (row,) = report["rows"]
    assert [
        (frame["function"], frame["line"], frame["inlined"]) for frame in row["frames"][:2]
    ] == [
        ("scratch", line_of("hidden.c", "malloc(32)"), True),
        ("frame", line_of("hidden.c", "= scratch()"), False),
    ]
    assert functions(row)[2] == "main" and "__libc_start_main" in functions(row)
    assert report["verified"]["different"] == 0


def test_node(space):
    script = """
        function makeBuffers(n) { for (let i = 0; i < n; i++) new ArrayBuffer(12345); }
        function driver() { for (let i = 0; i < 100; i++) makeBuffers(20); }
        driver();
        console.log(process.pid);
    """
    (space.folder / "script.js").write_text(script)
    pid = space.cli("record", "-o", "t.trace", "--", "node", "script.js").stdout.strip()
    Path(f"/tmp/perf-{pid}.map").unlink()
    rows = [row for row in space.report("--by", "stack,size")["rows"] if row["size"] == 12345]
    named = [row for row in rows if any("makeBuffers" in (name or "") for name in functions(row))]
    assert named and all("node::Start" in str(functions(row)) for row in named)
    # V8 does not list the copies of its builtins that optimized code calls.
    assert all(functions(row)[-1] == CUT for row in rows if row not in named)
    assert sum(row["allocations"] for row in rows) == 2000
