import os

import alloctrace
import numpy as np
from alloctrace import region
from numba import njit, prange


@njit(parallel=True)
def spread(count):
    for i in prange(count):
        row(i)


@njit
def row(i):
    return np.ones(i + 1)  # in the loop


@region("decorated")
def decorated():
    bytearray(70000)


spread(1)
alloctrace.resume()
with region("outer"):
    decorated()
    spread(30)
spread(4)
print(alloctrace.is_present(), "LD_PRELOAD" in os.environ)
