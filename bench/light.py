"""The tracer while it records little: paused, sampling, and in a program that does nothing."""

import sys

from .measure import measure, print_table, traced
from .native import REAL, build_floors, prepare

JEMALLOC = "LD_PRELOAD=libjemalloc.so.2"


def compare(name: str, rounds: int) -> list[str]:
    """The differences are small beside the noise, so this takes twice the rounds."""
    workload, forwards = prepare(name), build_floors()[0]
    ways = [
        [],
        [forwards],
        ["ALLOCTRACE_PAUSED=1", *traced([], "light.trace")],
        ["ALLOCTRACE_SAMPLE_BYTES=524288", *traced([], "light.trace")],
        [JEMALLOC],
        [JEMALLOC, "MALLOC_CONF=prof:true,lg_prof_sample:19"],
    ]
    print(f"{name}: paused and sampling", file=sys.stderr)
    turns = [[workload.run(way).cpu for way in ways] for _ in range(2 * rounds)]
    plain, floor, paused, sampled, jemalloc, profiled = map(min, zip(*turns, strict=True))
    ratios = (floor / plain, paused / plain, sampled / plain, profiled / jemalloc)
    return [name, *(f"{ratio:.3f}×" for ratio in ratios)]


def start_up(rounds: int) -> list[str]:
    def each_run(variables: list[str]) -> float:
        loop = f"for i in $(seq 300); do {' '.join(variables)} /bin/true; done"
        return measure(["bash", "-c", loop]).cpu / 300

    ways: list[list[str]] = [[], [build_floors()[0]], traced([], "light.trace")[1:]]
    turns = [[each_run(way) for way in ways] for _ in range(rounds)]
    plain, floor, ours = map(min, zip(*turns, strict=True))
    return [f"{plain * 1000:.2f} ms", f"{floor / plain:.2f}×", f"{ours / plain:.2f}×"]


def run_light(rounds: int) -> None:
    print_table(
        "Paused and sampling",
        ["workload", "floor", "paused", "sampling", "jemalloc's profiler"],
        [compare(name, rounds) for name in REAL],
    )
    print_table(
        "Start-up and exit of /bin/true", ["untraced", "floor", "traced"], [start_up(rounds)]
    )
