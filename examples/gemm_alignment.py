"""For a 256×256×256 GEMM whose buffers declare an alignment of 8 to 256: what do they really get,
and does it change the time? docs/tvm.md reads the answer.

    alloctrace record -o gemm.trace -- python examples/gemm_alignment.py
    alloctrace align gemm.trace --heap tvm
"""

import argparse
import statistics
import time
from typing import Any

import numpy as np
import tvm

N = 256
ALIGNMENTS = (8, 16, 32, 64, 128, 256)

KERNEL = """
@T.prim_func(s_tir=True)
def gemm_{align}(
    A: T.Buffer(({n}, {n}), "float32", align={align}),
    B: T.Buffer(({n}, {n}), "float32", align={align}),
    C: T.Buffer(({n}, {n}), "float32", align={align}),
):
    packed = T.sblock_alloc_buffer(({n} // 32, {n}, 32), "float32", align={align})
    for block, k in T.grid({n} // 32, {n}):
        for j in T.vectorized(32):
            packed[block, k, j] = B[k, block * 32 + j]
    for block, i in T.grid({n} // 32, {n}):
        for j in T.vectorized(32):
            C[i, block * 32 + j] = T.float32(0)
        for k in range({n}):
            for j in T.vectorized(32):
                C[i, block * 32 + j] += A[i, k] * packed[block, k, j]
"""


def build(align: int) -> Any:
    function = tvm.script.from_source(KERNEL.format(align=align, n=N), {"T": tvm.script.tirx})
    target = {"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()}
    return tvm.compile(function, target=target)[f"gemm_{align}"]


def make_tensors(values: Any) -> list[Any]:
    return list(map(tvm.runtime.tensor, [values] * 3))


def alignment_of(tensor: Any) -> int:
    address = int(np.from_dlpack(tensor).ctypes.data)
    return address & -address


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=300)
    repeats = parser.parse_args().repeats
    values = np.random.default_rng(1).random((N, N), dtype=np.float32)
    cases = {align: (build(align), make_tensors(values)) for align in ALIGNMENTS}
    times: dict[int, list[float]] = {align: [] for align in ALIGNMENTS}
    for _ in range(repeats):  # in turns, so that the machine's moods hit all alike
        for align, (gemm, tensors) in cases.items():
            start = time.perf_counter()
            gemm(*tensors)
            times[align].append(time.perf_counter() - start)
    print("declared   A got   B got   C got   median ms   best ms")
    for align, (_, tensors) in cases.items():
        np.testing.assert_allclose(tensors[2].numpy(), values @ values, rtol=1e-4)
        got = "".join(f"{alignment_of(tensor):8}" for tensor in tensors)
        median, best = statistics.median(times[align]), min(times[align])
        print(f"{align:8}{got}{median * 1e3:12.3f}{best * 1e3:10.3f}")


main()
