"""Allocates blocks of telltale sizes, and prints for each the stack that Python itself reports."""

import asyncio
import ctypes
import json
import os
import sys
import threading

libc = ctypes.CDLL(None)
expected = {}


def note(size, frame):
    stack = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        stack.append([name, code.co_filename, frame.f_lineno])
        frame = frame.f_back
    expected[size] = stack
    return size


def allocate(size):
    libc.malloc(note(size, sys._getframe()))


class Größe:
    def __init__(self):
        allocate(70001)

    def __lt__(self, 另一个):
        allocate(70002)
        return True


def numbers():
    allocate(70003)
    yield 1


async def later():
    await asyncio.sleep(0)
    allocate(70004)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    allocate(70005)
    return 0


def recurse(depth):
    return list(map(recurse, [depth - 1])) if depth else allocate(70006)


def reuse_code():
    """Each piece of code is freed before the next is made, most likely at its address."""
    for i in range(50):
        exec(compile("\n" * i + f"allocate({71000 + i})", f"made-{i}-é😀.py", "exec"))


for _ in range(100):  # until the interpreter has specialized the call
    Größe()
sorted([Größe(), Größe()])
sum(numbers())
asyncio.run(later())
libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)
recurse(40)
thread = threading.Thread(target=lambda: [allocate(70007) for _ in range(2)])
thread.start()
thread.join()
reuse_code()
if os.fork() == 0:
    allocate(70008)
    with open("child.json", "w") as file:
        json.dump({70008: expected[70008]}, file)
    os._exit(0)
os.wait()
json.dump(expected, sys.stdout)
