"""Numba functions that allocate where one might not expect it. docs/numba.md reads the trace."""

from typing import Any

import numpy as np
from numba import njit


@njit
def median_of(window: Any) -> Any:
    return np.sort(window)[len(window) // 2]


@njit
def smooth(u: Any) -> Any:
    out = np.empty_like(u)
    for i in range(len(u)):
        out[i] = median_of(u[max(i - 2, 0) : i + 3])
    return out[out > 0.5]


signal = np.random.default_rng(1).random(1000)
print(len(smooth(signal)))
