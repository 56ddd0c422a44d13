"""Compiles for some seconds, and prints those that Numba counted under its LLVM lock."""

import alloctrace
import numpy as np
from numba import njit
from numba.core import event


def summarize(values):  # type: ignore[no-untyped-def]
    ordered = np.sort(values)
    return np.cumsum(ordered).mean() + np.unique(ordered).std() + np.median(values * values)


def report(seconds: float) -> None:
    alloctrace.pause()
    print(seconds)


njit(lambda n: np.ones(n).sum())(1)  # Numba loads most of itself at the first compilation
alloctrace.resume()
with event.install_timer("numba:llvm_lock", report):
    for kind in np.float64, np.int32:
        njit(summarize)(np.arange(100).astype(kind))
