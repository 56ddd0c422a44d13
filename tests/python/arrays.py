import numpy as np
from greenlet import greenlet


def first():
    for _ in range(30):
        np.empty(1000)  # the first greenlet
        other.switch()


def second():
    def deeper(depth):
        if depth:
            return list(map(deeper, [depth - 1]))
        np.empty(2000)  # the second greenlet
        return one.switch()

    for i in range(30):
        deeper(i)


def arithmetic(a):
    for _ in range(40):
        a + a  # a sum
    return np.zeros(3000)  # zeros


one, other = greenlet(first), greenlet(second)
one.switch()
arithmetic(np.ones(500))
