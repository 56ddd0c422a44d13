"""A short script as people write them. Most of its time goes into importing Numba and compiling."""

import numpy as np
from numba import njit


@njit
def smooth(values, width):  # type: ignore[no-untyped-def]
    result = np.empty(len(values) - width)
    for i in range(len(result)):
        result[i] = (values[i : i + width] * 2.0).mean()
    return result


@njit
def spread(values):  # type: ignore[no-untyped-def]
    return np.cumsum(values - values.mean()).std()


print(spread(smooth(np.sqrt(np.arange(20_000.0)), 16)))
