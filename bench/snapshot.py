"""How long a snapshot stops a program with many live blocks."""

import re
import subprocess
from pathlib import Path

from .measure import ALLOCTRACE, MIB, WORKLOADS, print_table, traced

TRACE = Path("stopped.trace")


def stop_once() -> tuple[float, int]:
    """The seconds that the program was stopped for, and the bytes that the trace grew by."""
    before = TRACE.stat().st_size
    output = subprocess.check_output([ALLOCTRACE, "snapshot", TRACE], text=True)
    told = re.search(r"for ([\d.]+) s", output)
    assert told
    return float(told[1]), TRACE.stat().st_size - before


def stop(blocks: int, rounds: int) -> list[str]:
    command = traced(["ALLOCTRACE_QUIET=1", "./many_blocks", str(blocks)], str(TRACE))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout
        program.stdout.readline()
        seconds, size = min(stop_once() for _ in range(rounds))
    return [f"{blocks:,}", f"{seconds:.3f} s", f"{size / MIB:.1f} MiB"]


def run_stop(rounds: int) -> None:
    source = WORKLOADS / "many_blocks.c"
    subprocess.run(["gcc", "-O2", "-g", source, "-o", "many_blocks"], check=True)
    print_table(
        "A snapshot of a running program, with three pointers to each block",
        ["live blocks", "stopped for", "added to the trace"],
        [stop(blocks, rounds) for blocks in (100_000, 10_000_000)],
    )
