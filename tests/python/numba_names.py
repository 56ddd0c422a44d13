"""Code whose names hold addresses, and a parallel loop after a line that allocates."""

import numpy as np
from numba import deferred_type, float64, njit, optional, prange
from numba.experimental import jitclass

link = deferred_type()


@jitclass([("p", float64[:]), ("next", optional(link))])
class Body:
    def __init__(self):
        self.p = np.zeros(3)
        self.next = None

    def step(self):
        self.p = self.p + 1


link.define(Body.class_type.instance_type)


@njit
def one():
    return 1


@njit
def apply(function):
    return np.empty(function())


@njit(parallel=True)
def spread(count):
    out = np.empty(count)  # before the loop
    for i in prange(count):  # the loop
        out[i] = apply(one).size
    return out


body = Body()
for _ in range(100):
    body.step()
apply(one)
spread(50)
