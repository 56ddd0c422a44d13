"""CPU samples and compile time, beside the programs' own clocks and Julia's and Numba's timers."""

import subprocess
import sys

from .measure import (
    ALLOCTRACE,
    ROOT,
    WORKLOADS,
    julias,
    measure,
    print_table,
    query,
    version_of,
)
from .native import prepare


def sample(command: list[str], *flags: str) -> str:
    record = [ALLOCTRACE, "record", "--cpu-only", *flags, "-o", "cpu.trace", "--"]
    return measure([*record, *command]).output


def pair(theirs: float, ours: float) -> str:
    return f"{theirs:.1%} / {ours:.1%}"


def hotspots() -> list[str]:
    source = str(ROOT / "tests/programs/hotspots.c")
    subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", source, "-o", "hotspots"], check=True)
    known = {name: int(time) for name, time in map(str.split, sample(["./hotspots"]).splitlines())}
    report = query("report", "cpu.trace", "--by", "function")
    found = {row["frames"][0]["function"]: row["seconds"] for row in report["rows"]}
    worst = max(
        abs(time / sum(known.values()) - found[name] / report["totals"]["seconds"])
        for name, time in known.items()
    )
    return ["four hotspots: the worst error of a share", f"{100 * worst:.1f} points"]


def overhead(rounds: int) -> list[str]:
    """The machine's noise is greater than the cost, so the tracer's own clock stands beside it."""
    sqlite = prepare("sqlite")
    record = [ALLOCTRACE, "record", "--cpu-only", "-o", "cpu.trace", "--"]
    turns = [(sqlite.run([]).cpu, sqlite.run(record).cpu) for _ in range(2 * rounds)]
    plain, sampled = map(min, zip(*turns, strict=True))
    totals = query("report", "cpu.trace")["totals"]
    return [
        "sqlite with --cpu-only: CPU added; the tracer's share of the samples",
        f"{sampled / plain - 1:.1%}; {totals['tracer_seconds'] / totals['seconds']:.1%}",
    ]


def julia_rows(julia: str) -> list[list[str]]:
    output = sample([julia, str(WORKLOADS / "compile.jl")], "--paused")
    whole, compiling, inference, clocked = map(float, output.split())
    ours = query("compile-time", "cpu.trace")
    total = ours["seconds"] + ours["running_seconds"]
    (inferring,) = (phase["seconds"] for phase in ours["phases"] if phase["name"] == "inference")
    name = f"Julia {version_of(julia)}"
    return [
        [
            f"{name}: compiling, {compiling:.1f} s, as @time counts / ours",
            pair(compiling / whole, ours["seconds"] / total),
        ],
        [f"{name}: inference, by its timers / ours", pair(inference / whole, inferring / total)],
        [
            f"{name}: inference, by a clock around it / ours",
            pair(clocked / whole, inferring / total),
        ],
    ]


def numba_rows() -> list[list[str]]:
    locked = float(sample([sys.executable, str(WORKLOADS / "compile.py")], "--paused"))
    ours = query("compile-time", "cpu.trace")
    llvm, tracer = ours["llvm_seconds"], ours["totals"]["tracer_seconds"]
    passes = sum(each["seconds"] for each in ours["passes"] if each["is_pass"])
    named = sum(each["seconds"] for each in ours["passes"] if each["name"] != "[pass manager]")
    return [
        [
            "Numba: LLVM, by its llvm_lock timer / ours; the tracer's, under that lock too",
            f"{locked:.2f} / {llvm:.2f} s; {tracer:.2f} s",
        ],
        ["Numba: LLVM's time in a named pass / or activity", pair(passes / llvm, named / llvm)],
    ]


def run_cpu(rounds: int) -> None:
    rows = [hotspots(), overhead(rounds)]
    rows += [row for julia in julias() for row in julia_rows(julia)]
    print_table("CPU time", ["what", "figure"], rows + numba_rows())
