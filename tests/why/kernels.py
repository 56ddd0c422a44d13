"""Each case is a Numba function that allocates for one reason. The script prints, for each that
is named as an argument, its name, its result and how many blocks Numba's own counter saw.
It needs NUMBA_NRT_STATS=1."""

import sys

import numpy as np
from numba import njit
from numba.core.runtime import rtsys
from numba.typed import List


@njit
def temporaries(x, order):
    total = 0.0
    for i in range(100):
        total += np.sum(x * i + 1.0)
    return total


@njit
def updates(x, order):
    total = np.zeros(x.size)
    for _ in range(100):
        total = total + x
    return total[3]


@njit
def masks(x, order):
    total = 0.0
    for _ in range(100):
        total += x[x > 0.5].sum()
    return total


@njit
def gathers(x, order):
    total = 0.0
    for _ in range(100):
        total += x[order].sum()
    return total


@njit
def flattens(x, order):
    total = 0.0
    for i in range(100):
        total += x.flatten()[i]
    return total


@njit
def converts(x, order):
    total = 0.0
    for i in range(100):
        total += x.astype(np.float32)[i]
    return total


@njit
def appends(x, order):
    out = np.empty(0)
    for _ in range(100):
        out = np.concatenate((out, x))
    return out.sum()


@njit
def grows_list(x, order):
    found = []
    for value in x:
        found.append(value)
    return float(len(found))


@njit
def grows_typed_list(x, order):
    found = List()
    for value in x:
        found.append(value)
    return float(len(found))


@njit
def makes_scratch(x, order):
    total = 0.0
    for i in range(100):
        scratch = np.zeros(64)
        scratch[i % 64] = i
        total += scratch.sum()
    return total


x, order = np.linspace(0.0, 1.0, 1000), np.arange(0, 1000, 2)
for name in sys.argv[1:]:
    case = globals()[name]
    case.compile("(float64[::1], int64[::1])")
    before = rtsys.get_allocation_stats().alloc
    result = case(x, order)
    print(name, round(result), rtsys.get_allocation_stats().alloc - before)
