"""Print "function allocations" as Numba counts them. Each function runs once.

A comment `nrt N` gives a line's share of that count; the rest is the unboxing of arguments.
"""

import ctypes
import os

os.environ["NUMBA_NRT_STATS"] = "1"

import numpy as np
from numba import cfunc, guvectorize, njit, objmode, prange, types, vectorize
from numba.core.runtime import rtsys
from numba.experimental import jitclass
from numba.typed import Dict, List


@njit
def array_expression(x):
    y = x * 2.0 + np.sqrt(x)  # nrt 1
    return y[0]


@njit
def two_on_a_line(x):
    return np.zeros(7).sum() + np.ones(9).sum() + x[0]  # nrt 2


@njit
def innermost(length):
    return np.empty(length)  # nrt 6


@njit
def middle(length):
    return innermost(length).size + innermost(length + 1).size


@njit
def nested(x):
    return middle(3) + middle(4) + middle(len(x))


@njit
def masked(x):
    mask = x > 0.5  # nrt 1
    return x[mask].size  # nrt 1


@njit
def returns_array(x):
    return x.copy()  # nrt 1


@njit
def typed_list(x):
    values = List.empty_list(types.float64)  # nrt 1
    for i in range(1000):
        values.append(x[0] + i)  # storage
    return len(values)


@njit
def typed_dict(x):
    table = Dict.empty(types.int64, types.float64)  # nrt 1
    for i in range(1000):
        table[i] = x[0]  # storage
    return len(table)


@njit
def reflected_list(x):
    values = [x[0]]  # nrt 2
    for i in range(1000):
        values.append(i * 1.0)  # reallocates
    return len(values)


@njit
def strings(x):
    word = "a" * len(x)  # nrt 1
    return len(word + "b")  # nrt 1


@njit(parallel=True)
def parallel(x):
    total = 0.0
    for i in prange(30):  # nrt 1, for the sum
        total += row_of(i)[0] + x[i]
    return total


@njit
def row_of(i):
    return np.full(i + 1, 1.0)  # nrt 30


@njit(parallel=True)
def parallel_body(x):
    total = 0.0
    for i in prange(30):  # nrt 1, for the sum
        scratch = x[: i + 1].copy()  # nrt 30
        total += scratch[i]
    return total


@njit
def generator(length):
    for i in range(length):
        yield np.ones(i + 1)  # nrt 5


@njit
def consumer(x):
    total = x[0]
    for row in generator(5):
        total += row[0]
    return total


@njit
def recursive(x, depth=4):
    if depth == 0:
        return 0.0
    return np.ones(depth)[0] + recursive(x, depth - 1)  # nrt 4


@njit
def catches(x):
    try:
        y = np.zeros(3)  # nrt 1
        if x[0] >= y[0]:
            raise ValueError("always")
    except Exception:
        return 1
    return 0


@njit
def größe(x):
    def inner(length):
        return np.zeros(length)  # nrt 1

    return inner(len(x)).size


def python_helper():
    return len(bytearray(12345))  # back in Python


@njit
def calls_python(x):
    with objmode(size="int64"):
        size = python_helper()
    return np.zeros(size).size  # nrt 1


@jitclass([("values", types.float64[::1])])
class Holder:
    def __init__(self, length):
        self.values = np.zeros(length)  # nrt 1


@njit
def with_class(x):
    holder = Holder(len(x))  # nrt 1
    return holder.values.size


@vectorize(["float64(float64)"])
def vectorized(value):
    return np.full(3, value).sum()  # nrt 100


@guvectorize(["void(float64[:], float64[:])"], "(n)->(n)")
def generalized(row, out):
    out[:] = row * 2.0  # nrt 1


@cfunc("float64(int64)")
def callback(length):
    return np.ones(length).sum()  # nrt 1


@njit
def leaky(x):
    return np.ones(1 << 17)  # nrt 1


@njit
def peaky(x):
    first = np.ones(1 << 18)  # nrt 1
    second = first + 1.0  # nrt 1
    return first[1] + second[2]


def measure(name, call):
    before = rtsys.get_allocation_stats().alloc
    result = call()  # the launching line
    print(name, rtsys.get_allocation_stats().alloc - before)
    return result


x = np.random.default_rng(1).random(100)
for function in (
    array_expression,
    two_on_a_line,
    nested,
    masked,
    returns_array,
    typed_list,
    typed_dict,
    reflected_list,
    strings,
    parallel,
    parallel_body,
    consumer,
    recursive,
    catches,
    größe,
    calls_python,
    with_class,
    peaky,
):
    measure(function.__name__, lambda: function(x))  # noqa: B023
measure("vectorized", lambda: vectorized(x))
measure("generalized", lambda: generalized(x))
measure("callback", lambda: callback.ctypes(5))
ctypes.pythonapi.Py_IncRef(ctypes.py_object(measure("leaky", lambda: leaky(x))))
print("live", rtsys.get_allocation_stats().alloc - rtsys.get_allocation_stats().free)
