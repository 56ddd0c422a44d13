"""What compiling cost. How that compares with the runtimes' timers is in the benchmark."""

import pytest
from harness import PROGRAMS

PHASES = ["frontend", "inference", "lowering", "llvm-opt", "llvm-codegen", "link", "other"]


def compile_time(space, *options):
    """Checks that each way of dividing it adds up, and returns its tables by name."""
    found = space.json("compile-time", "t.trace", *options)
    assert [phase["name"] for phase in found["phases"]] == PHASES
    for key in "seconds", "allocations", "bytes":
        sums = {
            table: sum(row[key] or 0 for row in found[table])
            for table in ("phases", "passes", "functions")
        }
        assert sums["functions"] == pytest.approx(sums["phases"])
        assert sums["passes"] == pytest.approx(sum(row[key] or 0 for row in found["phases"][3:6]))
    if found["seconds"] is not None:
        assert found["seconds"] == pytest.approx(sum(row["seconds"] for row in found["phases"]))
        whole = found["seconds"] + found["running_seconds"]
        assert whole == pytest.approx(found["totals"]["seconds"])
    tables = ("phases", "passes", "functions")
    return found | {table: {row["name"]: row for row in found[table]} for table in tables}


def test_julia(space, julia):
    code = """
    @noinline inner(x) = string(x, x + one(x))
    outer(x) = length(inner(x)) + length(sort([x, x]))
    foreach(outer, Any[1.0f0, Int16(1), UInt8(1)])
    """
    space.julia(julia, "-e", code, env={"ALLOCTRACE_CPU": "1"})
    found = compile_time(space)
    assert all(phase["allocations"] for phase in found["phases"].values())
    assert all(found["phases"][name]["seconds"] for name in ("inference", "llvm-opt"))
    assert found["passes"]["InstCombinePass"]["phase"] == "llvm-opt"
    inner, outer = found["functions"]["inner"], found["functions"]["outer"]
    assert (inner["compiled"], outer["compiled"]) == (3, 3)
    assert inner["instructions"] > 0 and inner["passes"] and outer["callee_allocations"] > 0
    assert not any("hooked" in note for note in found["notes"])
    first = space.cli("compile-time", "t.trace").stdout.splitlines()[0]
    assert all(word in first for word in ("inference", "LLVM", "running"))


def test_numba(space):
    script = space.folder / "kernels.py"
    script.write_text(
        "import numba\n"
        "@numba.njit\ndef inner(x): return x + 1\n"
        "@numba.njit\ndef outer(x): return inner(x) * 2\n"
        "outer(1), outer(1.0)\n"
    )
    space.python(script, env={"ALLOCTRACE_CPU": "1"})
    found = compile_time(space)
    assert all(phase["allocations"] for phase in found["phases"].values())
    inner, outer = found["functions"]["__main__.inner"], found["functions"]["__main__.outer"]
    assert (inner["compiled"], outer["compiled"]) == (2, 2)
    assert outer["callee_allocations"] >= inner["allocations"] > 0


def test_tvm(space):
    space.python("tvm_kernels.py")
    found = compile_time(space)
    assert all(found["phases"][name]["allocations"] for name in PHASES[2:5])
    assert found["functions"]["staged"]["allocations"] > 0


def test_plain_llvm_without_samples(analyzed):
    analyzed.run("clang", "-O1", "-g", "-S", "-emit-llvm", PROGRAMS / "hidden.c", "-o", "h.ll")
    analyzed.trace("lli", "h.ll")
    found = compile_time(analyzed)
    assert found["seconds"] is None
    assert all(found["phases"][name]["allocations"] for name in ("llvm-codegen", "link"))
    assert found["functions"]["make_row"]["compiled"] == 1
    assert "--cpu" in analyzed.cli("compile-time", "t.trace").stdout
