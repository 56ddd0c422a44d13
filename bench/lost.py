"""What it costs to learn what is lost: beside valgrind's memcheck, and for many live blocks."""

import subprocess

from .measure import ALLOCTRACE, MIB, WORKLOADS, least, print_table, repeat, share, traced
from .native import prepare

TRACE = "lost.trace"
TRACER = traced(["ALLOCTRACE_SNAPSHOT=1"], TRACE)
REPORT = [ALLOCTRACE, "report", TRACE, "--metric", "lost"]


def beside_memcheck(name: str, rounds: int) -> list[str]:
    workload = prepare(name)
    plain = least([workload.run([]) for _ in range(rounds)])
    memcheck = workload.run(["valgrind", "--leak-check=full"])  # once, since it is so slow
    ours = least([workload.run(TRACER) for _ in range(rounds)])
    report = repeat(REPORT, rounds)
    times = (f"{cost.wall:.2f} s" for cost in (plain, memcheck, ours, report))
    shares = (share(wall, memcheck.wall) for wall in (ours.wall, ours.wall + report.wall))
    return [name, *times, *shares]


def analyze(blocks: int, rounds: int) -> list[str]:
    repeat([*TRACER, "./many_blocks", str(blocks)], 1)
    report = repeat(REPORT, rounds)
    holders = repeat([ALLOCTRACE, "holders", TRACE], rounds)
    cells = [f"{blocks:,}"]
    for cost in report, holders:
        cells += [f"{cost.wall:.2f} s", f"{cost.peak_bytes / MIB:.0f} MiB"]
    return cells


def run_lost(rounds: int) -> None:
    print_table(
        "Tracing with a snapshot, beside memcheck",
        ["program", "untraced", "memcheck", "traced", "report", "share", "with the report"],
        [beside_memcheck(name, rounds) for name in ("sqlite", "python")],
    )
    source = WORKLOADS / "many_blocks.c"
    subprocess.run(["gcc", "-O2", "-g", source, "-o", "many_blocks"], check=True)
    print_table(
        "Finding what is lost, with three pointers to each block",
        ["live blocks", "report", "its memory", "holders", "its memory"],
        [analyze(blocks, rounds) for blocks in (100_000, 10_000_000)],
    )
