"""Runs one workload, and prints the CPU seconds that it took once warm."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def relax(u: Any, steps: int) -> float:
    """Jacobi's method, written with temporaries as people do."""
    change = 0.0
    for _ in range(steps):
        new = u.copy()
        new[1:-1] = 0.5 * (u[:-2] + u[2:])
        change = np.abs(new - u).max()
        u = new
    return change


def bare(u: Any, steps: int) -> float:
    """Nothing but an allocation and its free."""
    total = 0.0
    for _ in range(steps):
        total += np.ones(len(u) // 16)[3]
    return total


def compiled(function: Callable[[Any, int], float]) -> Any:
    from numba import njit

    return njit(function)


def main() -> None:
    name = sys.argv[1]
    work, steps = (bare, 10_000_000) if name == "numba-bare" else (relax, 1_000_000)
    work, steps = (work, steps // 5) if name == "numpy" else (compiled(work), steps)
    u = np.random.default_rng(1).random(256)
    work(u, 1)
    start = time.process_time()
    work(u, steps)
    print(time.process_time() - start)


main()
