"""How long attaching stops a program, by the program's own clock."""

import statistics
import subprocess
import sys
from pathlib import Path

from .measure import ALLOCTRACE, WORKLOADS, julias, print_table, version_of

IN_PYTHON = """
import ctypes, select, time, numpy
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # PR_SET_PTRACER_ANY
print("ready", flush=True)
longest, last, is_ending = 0, time.monotonic(), False
while not is_ending:
    is_ending = select.select([0], [], [], 0)[0]
    now = time.monotonic()
    longest, last = max(longest, now - last), now
print(longest)
"""


def longest_gap(command: list[str]) -> float:
    Path("attached.trace").unlink(missing_ok=True)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout
        program.stdout.readline()
        subprocess.check_output([ALLOCTRACE, "attach", str(program.pid), "-o", "attached.trace"])
        return float(program.communicate(b"\n")[0])


def measure_stops(name: str, command: list[str], rounds: int) -> list[str]:
    gaps = [longest_gap(command) for _ in range(rounds)]
    return [name, *(f"{pick(gaps) * 1000:.1f} ms" for pick in (statistics.median, max))]


def run_attach(rounds: int) -> None:
    subprocess.run(["gcc", "-O2", WORKLOADS / "longest_gap.c", "-o", "longest_gap"], check=True)
    one_thread = ["env", "OPENBLAS_NUM_THREADS=1"]
    in_julia = str(WORKLOADS / "longest_gap.jl")
    print_table(
        "Attaching to a program with one busy thread",
        ["program", "stopped for, median", "at most"],
        [
            measure_stops("C", ["./longest_gap"], rounds),
            measure_stops("Python, NumPy", [*one_thread, sys.executable, "-c", IN_PYTHON], rounds),
            *(
                measure_stops(f"Julia {version_of(each)}", [each, in_julia], rounds)
                for each in julias()
            ),
        ],
    )
