"""Print a digest of each function's machine code, and how often the cache served it."""

import hashlib
import re
import sys

import numpy as np
from numba import njit, prange, vectorize

if "unknown" in sys.argv:
    from numba.core.debuginfo import DIBuilder

    DIBuilder.mark_location = lambda self, builder, line, column=0: None


@njit
def helper(x):
    return x * 2.0


@njit(cache=True)
def cached(x):
    total = 0.0
    for _ in range(7):
        total += np.sort(helper(x))[0]  # seven times
    return total


@njit
def loop(x):
    total = 0.0
    for i in range(len(x)):
        total += helper(x[i])
    return total + (x + x).sum()


@njit(parallel=True)
def parallel(x):
    total = 0.0
    for i in prange(len(x)):
        total += np.ones(i + 1).sum()
    return total


def doubled(value):
    return np.full(3, value).sum()


x = np.ones(10)
cached(x)
print("hits", sum(cached.stats.cache_hits.values()))
if "code" in sys.argv:
    from llvmlite.binding import ObjectFileRef
    from numba.core.codegen import CPUCodeLibrary
    from numba.core.registry import cpu_target

    def digest(module, bytes_):
        CPUCodeLibrary._object_compiled_hook(module, bytes_)
        sections = ObjectFileRef.from_data(bytes_).sections()
        code = b"".join(section.data() for section in sections if section.is_text())
        # The code of a parallel loop holds no address, but its name does.
        print(re.sub(r"0x\w+|\d{9,}", "", module.name), len(code), hashlib.sha256(code).hexdigest())

    engine = cpu_target.target_context.codegen()._engine
    engine.set_object_cache(digest, CPUCodeLibrary._object_getbuffer_hook)
    print(loop(x), parallel(x), vectorize(["float64(float64)"])(doubled)(x)[0])
