"""Runs a command, and measures it together with every process that it starts."""

import contextlib
import ctypes
import json
import os
import resource
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "bench/workloads"
BUILD = ROOT / "build"
ALLOCTRACE = str(BUILD / "alloctrace")
MIB = 1 << 20
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: float  # of the largest process
    output: str = ""


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Sequence[str], stdin: Path | None = None) -> Cost:
    """Processes that outlive their parent become ours, so their time is counted too."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    cpu, start = children_cpu(), time.perf_counter()
    with open(stdin or os.devnull) as source:
        result = subprocess.run(
            ["time", "-f", "%M", "-o", "peak.txt", *command],
            stdin=source,
            capture_output=True,
            text=True,
        )
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    wall = time.perf_counter() - start
    if result.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{result.stderr}")
    peak = int(Path("peak.txt").read_text().split()[-1]) * 1024
    return Cost(wall, children_cpu() - cpu, peak, result.stdout)


def least(costs: Sequence[Cost]) -> Cost:
    """Other work on the machine only ever adds time."""
    return Cost(
        min(cost.wall for cost in costs),
        min(cost.cpu for cost in costs),
        min(cost.peak_bytes for cost in costs),
    )


def repeat(command: Sequence[str], rounds: int) -> Cost:
    return least([measure(command) for _ in range(rounds)])


def builds() -> dict[str, Path]:
    """The folders of this build and of the one that --against names, by their columns' titles."""
    other = os.environ.get("BENCH_AGAINST")
    return {"alloctrace": BUILD} | ({"the other build": Path(other)} if other else {})


def traced(command: Sequence[str], trace: str, build: Path = BUILD) -> list[str]:
    return ["env", f"LD_PRELOAD={build}/liballoctrace.so", f"ALLOCTRACE_OUTPUT={trace}", *command]


def julias() -> list[str]:
    return [path for path in os.environ.get("JULIAS", "").split(":") if path]


def version_of(julia: str) -> str:
    return subprocess.check_output([julia, "--version"], text=True).split()[-1]


def query(*arguments: str) -> Any:
    return json.loads(measure([ALLOCTRACE, *arguments, "--json"]).output)


def share(ours: float, theirs: float) -> str:
    if ours <= 0:
        return "below noise"
    return f"1/{theirs / ours:.1f}" if theirs > ours else f"{ours / theirs:.1f}×"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *rows]
    widths = [max(len(line[i]) for line in lines) for i in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print("|", " | ".join(cells), "|", flush=True)
