"""Starts the tracer in a Python that has been running. Usage: LIBRARY plain|numba [SETTING...]"""

import ctypes
import struct
import sys
import threading

library, mode, *settings = sys.argv[1:]
kept = []


class Session:
    pass


def attach():
    text = "\0".join(["ALLOCTRACE_OUTPUT=t.trace", *settings]).encode()
    request = ctypes.create_string_buffer(struct.pack("II", 1, 0) + text, 8 + 8192 + 4096)
    assert ctypes.CDLL(library).alloctrace_attach(request) == 1, request.raw.strip(b"\0")


def leak():
    for _ in range(200):
        kept.append(bytes(5000))  # large
        kept.append(Session())  # small


def churn():
    while not has_begun.is_set():
        [str(number) for number in range(100)]
    leak()


if mode == "numba":
    import numba
    import numpy as np

    @numba.njit
    def compiled_earlier(count):
        arrays = [np.ones(100) for _ in range(count)]
        return arrays[0]

    compiled_earlier(1)
    attach()
    before = numba.core.runtime.rtsys.get_allocation_stats().alloc
    kept.append(compiled_earlier(50))  # numba
    print(numba.core.runtime.rtsys.get_allocation_stats().alloc - before)
else:
    leak()
    has_begun = threading.Event()
    thread = threading.Thread(target=churn)
    thread.start()
    attach()
    kept.clear()
    has_begun.set()
    thread.join()
