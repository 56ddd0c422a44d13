"""The whole wait: for `alloctrace run` with its report, and for the queries that follow."""

import os
import shutil
import sys
from pathlib import Path

from .measure import (
    ALLOCTRACE,
    MIB,
    WORKLOADS,
    Cost,
    builds,
    julias,
    least,
    measure,
    print_table,
    share,
    traced,
    version_of,
)
from .native import Workload, prepare

TRACE = "long.trace"
TURN = Path("turn")  # removed after each turn, so that none gains from the one before


def with_cache() -> list[str]:
    """Turns the cache on again, as it is for users."""
    return ["env", "-u", "ALLOCTRACE_CACHE", f"XDG_CACHE_HOME={TURN.resolve()}"]


def workloads() -> list[Workload]:
    script = str(WORKLOADS / "script.jl")
    return [
        *(Workload(f"Julia {version_of(julia)}", [julia, script]) for julia in julias()),
        Workload("Numba", [sys.executable, str(WORKLOADS / "script.py")]),
        prepare("sqlite"),
        Workload("Perl", ["perl", str(WORKLOADS / "words.pl")]),
        prepare("compiler"),
    ]


def run_with(build: Path, workload: Workload, cores: list[str]) -> Cost:
    TURN.mkdir()
    run = [str(build / "alloctrace"), "run", "-o", str(TURN / "trace"), "--"]
    cost = workload.run([*with_cache(), *cores, *run])
    shutil.rmtree(TURN)
    return cost


def compare(workload: Workload, cores: list[str], rounds: int) -> list[str]:
    print(f"{workload.name}: the whole wait", *cores, file=sys.stderr)
    turns = [
        [workload.run(cores), *(run_with(build, workload, cores) for build in builds().values())]
        for _ in range(rounds)
    ]
    plain, *others = map(least, zip(*turns, strict=True))
    return [
        workload.name,
        f"{plain.wall:.2f} / {plain.cpu:.2f} s",
        *(f"{cost.wall / plain.wall:.2f}× / {cost.cpu / plain.cpu:.2f}×" for cost in others),
    ]


def print_waits(where: str, cores: list[str], rounds: int) -> None:
    print_table(
        f"alloctrace run with its report, on {where} (each pair is wall time / CPU time)",
        ["workload", "untraced", *builds()],
        [compare(workload, cores, rounds) for workload in workloads()],
    )


def run_whole(rounds: int) -> None:
    print_waits("all cores", [], rounds)


def run_one_core(rounds: int) -> None:
    print_waits("one core", ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))], rounds)


def run_later(rounds: int) -> None:
    measure(traced([*prepare("churn").command, "50000000"], TRACE))
    queries = {
        "the first report": ["report", TRACE],
        "the same again": ["report", TRACE],
        "report by function, of bytes": ["report", TRACE, "--by", "function", "--metric", "bytes"],
        "tree": ["tree", TRACE],
        "source": ["source", TRACE, "replace"],
    }
    turns = []
    for _ in range(rounds):
        TURN.mkdir()
        commands = ([*with_cache(), ALLOCTRACE, *words] for words in queries.values())
        turns.append(list(map(measure, commands)))
        shutil.rmtree(TURN)
    costs = list(map(least, zip(*turns, strict=True)))
    print_table(
        "Queries of 100 M events, one after the other (the pair is wall time / CPU time)",
        ["query", "time", "of the first's wall time", "memory"],
        [
            [
                name,
                f"{cost.wall:.2f} / {cost.cpu:.2f} s",
                share(cost.wall, costs[0].wall),
                f"{cost.peak_bytes / MIB:.0f} MiB",
            ]
            for name, cost in zip(queries, costs, strict=True)
        ],
    )
