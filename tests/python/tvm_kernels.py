"""Runs kernels, and prints as JSON the workspaces that each one's lowered TIR asks for."""

import gc
import json
import re
import sys

import numpy as np
import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def staged(A: T.Buffer((1024,), "float32", align=32), C: T.Buffer((1024,), "float32", align=16)):
    B = T.sblock_alloc_buffer((1024,), "float32")
    D = T.sblock_alloc_buffer((3000,), "float64")
    S = T.sblock_alloc_buffer((100,), "float32")
    for i in range(1024):
        B[i] = A[i] * 2
    for i in range(3000):
        D[i] = T.Cast("float64", B[i % 1000])
    for i in range(100):
        S[i] = B[i * 3]
    for i in range(1024):
        C[i] = B[i] + T.Cast("float32", D[i * 2]) + S[T.Cast("int32", A[i]) % 100]


@T.prim_func(s_tir=True)
def spread(A: T.Buffer((1024,), "float32"), C: T.Buffer((1024,), "float32")):
    for i in T.parallel(50):
        W = T.sblock_alloc_buffer((2000,), "float32")
        for j in range(2000):
            W[j] = A[(i + j) % 1024]
        C[i] = W[i * 7]


@tvm.instrument.pass_instrument
class Lowered:
    text = ""

    def run_after_pass(self, module, info):
        if "TVMBackendAllocWorkspace" in module.script():
            Lowered.text = module.script()


def workspaces(text):
    """The size of each, times the extent of the loops around it."""
    found, loops = [], []
    for line in text.splitlines():
        indent = len(line) - len(line.lstrip())
        loops = [loop for loop in loops if loop[0] < indent]
        if loop := re.search(r"for \w+ in [\w.]+\((\d+)", line):
            loops.append((indent, int(loop[1])))
        if call := re.search(r"TVMBackendAllocWorkspace\(1, \w+, T.uint64\((\d+)\)", line):
            found += [int(call[1])] * int(np.prod([extent for _, extent in loops]))
    return found


def build(function):
    with tvm.transform.PassContext(instruments=[Lowered()]):
        built = tvm.compile(function, target="llvm")
    return built, workspaces(Lowered.text)


a = tvm.runtime.tensor(np.ones(1024, "float32"))  # the input
c = tvm.runtime.empty((1024,), "float32")  # the output
expected = {}
for name, function in (("staged", staged), ("spread", spread)):
    built, expected[name] = build(function)
    for _ in range(3):
        built[name](a, c)  # compiled just in time
    built.export_library(f"{name}.so")
    tvm.runtime.load_module(f"./{name}.so")[name](a, c)  # from a library


def make_twin(size, align):
    @T.prim_func(s_tir=True)
    def twin(A: T.Buffer((1024,), "float32", align=align)):
        B = T.sblock_alloc_buffer((size,), "float32")
        for i in range(size):
            B[i] = A[i]
        for i in range(size):
            A[i] = B[size - 1 - i]

    return twin


# Kernels of one name, each dropped before the next is built.
for i in range(1, 7):
    build(make_twin(1000 + i, 1 << i))[0](tvm.runtime.empty((1024,), "float32"))
    gc.collect()
json.dump(expected | {"sum": float(c.numpy().sum())}, sys.stdout)
del a, c
