"""What a refresh of `top` costs, early and late in a long trace."""

import subprocess
from pathlib import Path

from .measure import ALLOCTRACE, WORKLOADS, print_table, traced

TRACE = Path("steady.trace")
PER_SECOND = 100_000
REFRESHES = 5


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) * 1e-9


def refresh_cost(rounds: int) -> float:
    command = [str(ALLOCTRACE), "top", str(TRACE), "--json", "--interval", "0.2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as top:
        assert top.stdout
        # The first reports also take in what came while the backlog was replayed.
        costs = []
        for _ in range(rounds + 1):
            before = cpu_seconds(top.pid)
            for _ in range(REFRESHES):
                assert top.stdout.readline()
            costs.append((cpu_seconds(top.pid) - before) / REFRESHES)
        top.terminate()
        top.stdout.read()
    return min(costs[1:])


def after(seconds: int, rounds: int) -> list[str]:
    command = traced(["ALLOCTRACE_QUIET=1", "./steady", str(seconds * PER_SECOND)], str(TRACE))
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout and program.stdout.readline()
            cost = refresh_cost(rounds)
        finally:
            program.terminate()
    TRACE.unlink()
    return [f"{seconds:,} s", f"{2 * seconds * PER_SECOND:,}", f"{cost * 1000:.1f} ms"]


def run_top(rounds: int) -> None:
    subprocess.run(["gcc", "-O2", "-g", WORKLOADS / "steady.c", "-o", "steady"], check=True)
    print_table(
        f"A refresh of top, five times a second, at {PER_SECOND:,} allocations a second",
        ["after the events of", "events so far", "CPU time"],
        [after(seconds, rounds) for seconds in (1, 3600)],
    )
