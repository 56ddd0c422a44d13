"""Python programs untraced, under memray and under alloctrace, in turns."""

import sys

from .measure import WORKLOADS, builds, least, measure, print_table, share, traced


def compare(name: str, rounds: int) -> list[str]:
    script = [str(WORKLOADS / "arrays.py"), name]
    commands = (
        [sys.executable, *script],
        [sys.executable, "-m", "memray", "run", "--native", "-qf", "-o", "peer.bin", *script],
        traced([sys.executable, *script], "arrays.trace"),
    )
    turns = [[measure(command) for command in commands] for _ in range(rounds)]
    columns = list(zip(*turns, strict=True))
    plain, peer, own = (least(column).cpu for column in columns)
    warm = [min(float(cost.output) for cost in column) for column in columns]
    return [
        name,
        f"{plain:.2f} s",
        f"{peer - plain:.2f} / {own - plain:.2f} s",
        share(own - plain, peer - plain),
        f"{warm[0]:.2f} s",
        f"{warm[1] - warm[0]:.2f} / {warm[2] - warm[0]:.2f} s",
        share(warm[2] - warm[0], warm[1] - warm[0]),
    ]


def run_python(rounds: int) -> None:
    print_table(
        "Numba and NumPy (each pair is memray run --native / alloctrace)",
        ["workload", "whole run", "added", "of memray's", "warm loop", "added", "of memray's"],
        [compare(name, rounds) for name in ("numba", "numba-bare", "numpy")],
    )


def compare_objects(name: str, rounds: int) -> list[str]:
    script = str(WORKLOADS / f"{name}.py")
    memray = [sys.executable, "-m", "memray", "run", "--trace-python-allocators"]
    commands = (
        [sys.executable, script],
        [*memray, "-qf", "-o", "peer.bin", script],
        *(
            traced(["ALLOCTRACE_OBJECTS=1", sys.executable, script], "objects.trace", build)
            for build in builds().values()
        ),
    )
    turns = [[measure(command) for command in commands] for _ in range(rounds)]
    plain, peer, *ours = (least(column).cpu for column in zip(*turns, strict=True))
    added = (f"{own - plain:.2f} s, {share(own - plain, peer - plain)}" for own in ours)
    return [name, f"{plain:.2f} s", f"{peer - plain:.2f} s", *added]


def run_objects(rounds: int) -> None:
    print_table(
        "Python's objects: the time that memray run --trace-python-allocators and --objects add",
        ["workload", "untraced", "memray", *builds()],
        [compare_objects(name, rounds) for name in ("records", "serve")],
    )
