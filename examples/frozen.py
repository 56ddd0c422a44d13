"""Numba copies a global array into the code that reads it. docs/time.md reads the trace."""

from typing import Any

import numpy as np
from numba import njit

TABLE = np.random.default_rng(1).random(120_000)


@njit
def lookup(i: int) -> Any:
    return TABLE[i]


lookup(7)
