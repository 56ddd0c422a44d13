"""Each case is a function that allocates for one reason. The script prints, for each, its name, a
checksum of its result and its peak in units of 10 kB, which NumPy reports to tracemalloc."""

import tracemalloc

import numpy as np

N = 20_000
x = np.linspace(0.0, 1.0, N)
y = np.linspace(1.0, 2.0, N)
order = np.arange(0, N, 2)
grid = np.ones((200, 100))


def temporaries():
    z = np.abs(x - 1.0) * 2.0 + x * y
    return z


def updates():
    total = np.zeros(N)
    for _ in range(20):
        total = total + x
    return total


def masks():
    return x[x > 0.5].sum()


def gathers():
    return x[order].sum()


def copies():
    return x.copy().sum()


def flattens():
    return grid.flatten().sum()


def reshapes():
    return grid.T.reshape(-1).sum()


def converts():
    return x.astype(np.float64).sum()


def rewraps():
    return np.array(x).sum()


def appends():
    out = np.empty(0)
    for i in range(100):
        out = np.append(out, x[i : i + 200])
    return out


def stacks():
    table = np.empty((0, 100))
    for row in grid:
        table = np.vstack([table, row])
    return table


def makes_scratch():
    total = 0.0
    for i in range(200):
        scratch = np.zeros(N)
        scratch[i] = i
        total += scratch.sum()
    return total


def joins_once():
    return np.concatenate([x, y])


def adds_once():
    z = x + y
    return z


CASES = [temporaries, updates, masks, gathers, copies, flattens, reshapes, converts, rewraps]
tracemalloc.start()
for case in [*CASES, appends, stacks, makes_scratch, joins_once, adds_once]:
    tracemalloc.reset_peak()
    before = tracemalloc.get_traced_memory()[0]
    result = round(np.sum(case()))
    print(case.__name__, result, (tracemalloc.get_traced_memory()[1] - before) // 10_000)
